#include "query/eval/pattern.hpp"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <algorithm>
#include <array>
#include <mutex>
#include <new>

#include "base/text.hpp"
#include "value/values.hpp"

namespace mapfold {
namespace {

// What a search may use to backtrack: each thread's own stack, and the one that they borrow in turn when that is full.
constexpr size_t kThreadStackBytes = 256 << 10;
constexpr size_t kBorrowedStackBytes = 48 << 20;

template <class T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

template <class T>
Owned<T> own(T* pointer, void (*release)(T*)) {
  if (pointer == nullptr) throw std::bad_alloc();
  return {pointer, release};
}

PCRE2_SPTR bytesOf(std::string_view text) { return reinterpret_cast<PCRE2_SPTR>(text.empty() ? "" : text.data()); }

std::string explain(int code) {
  std::array<PCRE2_UCHAR, 256> text{};
  pcre2_get_error_message(code, text.data(), text.size());
  return reinterpret_cast<const char*>(text.data());
}

std::string shown(Value regex) { return concat('/', printable(shortened(regexParts(regex).pattern)), '/'); }

uint32_t flagOf(char option) {
  switch (option) {
    case 'i':
      return PCRE2_CASELESS;
    case 'm':
      return PCRE2_MULTILINE;
    case 's':
      return PCRE2_DOTALL;
    case 'x':
      return PCRE2_EXTENDED;
    case 'u':
      return PCRE2_UTF;
    default:
      throw Error::usage(
          concat("a regular expression has no option ", printable({&option, 1}), ": the options are i, m, s, x and u"));
  }
}

OwnedValue combine(Value regex, Value options) {
  if (!regex.isString() && regex.type() != Type::Regex) {
    throw Error::usage(concat("a regular expression must be text or a regex, not ", describe(regex)));
  }
  if (!options.isNull() && !options.isString()) {
    throw Error::usage(concat("a regular expression's options must be text, not ", describe(options)));
  }
  RegexParts parts = regex.isString() ? RegexParts{regex.bytes(), {}} : regexParts(regex);
  if (options.isString()) {
    if (!parts.options.empty()) throw Error::usage(concat(shown(regex), " is given options twice"));
    parts.options = options.bytes();
  }
  Arena arena;
  try {
    return makeRegex(parts.pattern, parts.options, arena);
  } catch (const Error& error) {
    throw Error::usage(error.what());
  }
}

/// A stack for compiled code, with the limits of the interpreter that runs where there is none.
class Stack {
 public:
  explicit Stack(size_t bytes) : memory_(pcre2_jit_stack_create(bytes, bytes, nullptr), pcre2_jit_stack_free) {
    pcre2_jit_stack_assign(context_.get(), nullptr, memory_.get());
    pcre2_set_heap_limit(context_.get(), static_cast<uint32_t>(bytes >> 10));
  }

  pcre2_match_context* context() const { return context_.get(); }

 private:
  Owned<pcre2_jit_stack> memory_;
  Owned<pcre2_match_context> context_ = own(pcre2_match_context_create(nullptr), pcre2_match_context_free);
};

/// What a thread keeps between searches.
struct Searcher {
  static Searcher& withRoomFor(uint32_t groups) {
    thread_local Searcher searcher;
    if (searcher.pairs <= groups) {
      searcher.match = own(pcre2_match_data_create(groups + 1, nullptr), pcre2_match_data_free);
      searcher.pairs = groups + 1;
    }
    return searcher;
  }

  Stack stack{kThreadStackBytes};
  Owned<pcre2_match_data> match{nullptr, pcre2_match_data_free};
  uint32_t pairs = 0;
};

bool ranOutOfStack(int result) { return result == PCRE2_ERROR_JIT_STACKLIMIT || result == PCRE2_ERROR_HEAPLIMIT; }

}  // namespace

struct Pattern::Compiled {
  int search(std::string_view text, size_t from, const Searcher& searcher, uint32_t flags = 0) const {
    const bool valid = from != 0 || isUtf8(text);
    const auto searchOn = [&](const Stack& stack) {
      const auto match = runsDirectly && valid ? pcre2_jit_match : pcre2_match;
      return match(code.get(), bytesOf(text), text.size(), from, flags | (valid ? PCRE2_NO_UTF_CHECK : 0),
                   searcher.match.get(), stack.context());
    };
    const int result = searchOn(searcher.stack);
    if (!ranOutOfStack(result)) return result;
    static std::mutex turn;
    const std::lock_guard lock(turn);
    return searchOn(Stack(kBorrowedStackBytes));  // whose pages go back to the system
  }

  Owned<pcre2_code> code;
  bool runsDirectly;
  uint32_t groups;
};

Pattern::Pattern(Value regex, Value options, Policy rules) : source_(combine(regex, options)) {
  const RegexParts parts = regexParts(source_);
  uint32_t flags = PCRE2_UTF | PCRE2_NEVER_BACKSLASH_C | (rules == Policy::Strict ? PCRE2_UCP : 0);
  for (const char option : parts.options) flags |= flagOf(option);
  int error = 0;
  size_t offset = 0;
  Owned<pcre2_code> code(pcre2_compile(bytesOf(parts.pattern), parts.pattern.size(), flags, &error, &offset, nullptr),
                         pcre2_code_free);
  if (code == nullptr) {
    throw Error::usage(
        concat("the regular expression ", shown(source_), " is malformed: ", explain(error), " at offset ", offset));
  }
  // The quick way into machine code knows nothing of settings at the start, such as (*NO_JIT) and (*NOTEMPTY).
  const bool runsDirectly = pcre2_jit_compile(code.get(), PCRE2_JIT_COMPLETE) == 0 && !parts.pattern.starts_with("(*");
  uint32_t groups = 0;
  pcre2_pattern_info(code.get(), PCRE2_INFO_CAPTURECOUNT, &groups);
  compiled_ = std::make_shared<const Compiled>(Compiled{std::move(code), runsDirectly, groups});
}

size_t Pattern::groupCount() const { return compiled_->groups; }

bool Pattern::foundIn(std::string_view text) const {
  const int result = compiled_->search(text, 0, Searcher::withRoomFor(compiled_->groups));
  if (result < PCRE2_ERROR_NOMATCH) giveUp(text, result);
  return result != PCRE2_ERROR_NOMATCH;
}

std::optional<Pattern::Match> Pattern::find(std::string_view text, size_t from, bool mustMove) const {
  const Searcher& searcher = Searcher::withRoomFor(compiled_->groups);
  const int result = compiled_->search(text, from, searcher, mustMove ? PCRE2_NOTEMPTY_ATSTART : 0);
  if (result == PCRE2_ERROR_NOMATCH) return std::nullopt;
  if (result < 0) giveUp(text, result);
  size_t* offsets = pcre2_get_ovector_pointer(searcher.match.get());
  std::fill(offsets + 2 * static_cast<size_t>(result), offsets + 2 * (groupCount() + 1), PCRE2_UNSET);
  return Match(text, offsets);
}

void Pattern::giveUp(std::string_view text, int code) const {
  throw Error(concat("the regular expression ", shown(source_), " gave up on ", describe(text), ": ", explain(code),
                     "; write it so that it backtracks less, as with [ab]* in place of (a|b)*"));
}

}  // namespace mapfold
