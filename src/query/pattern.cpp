#include "query/pattern.hpp"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <array>
#include <new>

#include "base/text.hpp"
#include "value/values.hpp"

namespace mapfold {
namespace {

constexpr uint32_t kHeapLimitKibibytes = 256 << 10;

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

}  // namespace

struct Pattern::Compiled {
  Owned<pcre2_code> code;
  Owned<pcre2_match_context> limits;
};

Pattern::Pattern(Value regex, Value options) : source_(combine(regex, options)) {
  const RegexParts parts = regexParts(source_);
  uint32_t flags = PCRE2_UTF;
  for (const char option : parts.options) flags |= flagOf(option);
  int error = 0;
  size_t offset = 0;
  Owned<pcre2_code> code(pcre2_compile(bytesOf(parts.pattern), parts.pattern.size(), flags, &error, &offset, nullptr),
                         pcre2_code_free);
  if (code == nullptr) {
    throw Error::usage(
        concat("the regular expression ", shown(source_), " is malformed: ", explain(error), " at offset ", offset));
  }
  pcre2_jit_compile(code.get(), PCRE2_JIT_COMPLETE);  // where it cannot, pcre2_match interprets
  auto limits = own(pcre2_match_context_create(nullptr), pcre2_match_context_free);
  pcre2_set_heap_limit(limits.get(), kHeapLimitKibibytes);
  compiled_ = std::make_shared<const Compiled>(Compiled{std::move(code), std::move(limits)});
}

bool Pattern::foundIn(std::string_view text) const {
  const auto match = own(pcre2_match_data_create(1, nullptr), pcre2_match_data_free);
  const auto search = [&](uint32_t flags) {
    return pcre2_match(compiled_->code.get(), bytesOf(text), text.size(), 0, flags, match.get(),
                       compiled_->limits.get());
  };
  int result = search(0);
  // Compiled code backtracks on a small stack; the interpreter has the heap.
  if (result == PCRE2_ERROR_JIT_STACKLIMIT) result = search(PCRE2_NO_JIT);
  if (result >= PCRE2_ERROR_NOMATCH) return result != PCRE2_ERROR_NOMATCH;
  throw Error(concat("the regular expression ", shown(source_), " gave up on ", describe(text), ": ", explain(result),
                     "; write it so that it backtracks less"));
}

}  // namespace mapfold
