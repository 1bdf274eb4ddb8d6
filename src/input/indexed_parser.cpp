#include "input/indexed_parser.hpp"

#include <simdjson.h>

#include <array>
#include <bit>
#include <bitset>

#include "base/digits.hpp"
#include "base/text.hpp"
#include "input/known_names.hpp"
#include "value/extended_json.hpp"
#include "value/json_tokens.hpp"
#include "value/limits.hpp"
#include "value/values.hpp"

namespace mapfold {
namespace {

static_assert(Buffer::kPadding >= simdjson::SIMDJSON_PADDING && Buffer::kPadding >= KnownName::kMostBytes);

/// Writes a value with one store. A processor stalls when it copies, in one load, what two stores have just written.
void storeWhole(Value& to, Value value) {
  using Words = uint64_t __attribute__((vector_size(16)));
  const auto words = std::bit_cast<std::array<uint64_t, 2>>(value);
  storeBytes(&to, Words{words[0], words[1]});
}

/// Copies word by word, as the items were just written: `memcpy` would stall on them.
template <class Item>
[[gnu::always_inline]] inline std::span<Item> keep(std::span<Item> items, Arena& arena) {
  const std::span<Item> kept = arena.allocateArray<Item>(items.size());
  for (size_t i = 0; i < items.size(); ++i) {
    for (size_t at = 0; at < sizeof(Item); at += 8) {
      auto word = loadBytes<uint64_t>(reinterpret_cast<const char*>(&items[i]) + at);
      asm("" : "+r"(word));  // or the compiler would turn the loop into that call
      storeBytes(reinterpret_cast<char*>(&kept[i]) + at, word);
    }
  }
  return kept;
}

/// Names with different bits differ, which clears most objects of repeats.
uint64_t bitOfName(std::string_view name) {
  return uint64_t{1} << ((name.empty() ? 0 : name.size() * 9 + static_cast<uint8_t>(name.back())) & 63);
}

/// Whether two fields may have one name. Only those with a bit in `suspects` can. A name is readable for 8 bytes, in
/// the text or in the arena.
bool mayRepeatNames(std::span<const Field> fields, uint64_t suspects) {
  constexpr size_t kFew = 24;
  constexpr size_t kMany = 1000;
  constexpr int kHashBits = 13;
  const auto hashOf = [](std::string_view name) {
    const auto head = loadBytes<uint64_t>(name.data());
    return name.size() >= 8 ? head + std::rotl(loadBytes<uint64_t>(name.end() - 8), 29) + name.size()
                            : head & ((uint64_t{1} << 8 * name.size()) - 1);
  };
  if (fields.size() > kMany) return true;
  if (fields.size() <= kFew) {
    uint32_t chosen = 0;
    for (size_t i = 0; i < fields.size(); ++i) chosen |= uint32_t{(bitOfName(fields[i].name) & suspects) != 0} << i;
    std::array<uint64_t, kFew> hashes;
    bool equal = false;
    for (size_t count = 0; chosen != 0; chosen &= chosen - 1) {
      const uint64_t hash = hashOf(fields[std::countr_zero(chosen)].name);
      for (size_t i = 0; i < count; ++i) equal |= hashes[i] == hash;
      hashes[count++] = hash;
    }
    return equal;
  }
  std::bitset<size_t{1} << kHashBits> seen;
  for (size_t i = 0; i < fields.size(); ++i) {
    const std::string_view name = fields[i].name;
    const size_t bit = hashOf(name) * 0x9e3779b97f4a7c15 >> (64 - kHashBits);
    if (seen[bit] && std::ranges::find(fields.first(i), name, &Field::name) != fields.first(i).end()) return true;
    seen[bit] = true;
  }
  return false;
}

}  // namespace

struct IndexedParser::Index {
  std::unique_ptr<simdjson::internal::dom_parser_implementation> scanner;
  std::unique_ptr<char[]> stack;
  size_t capacity = 0;
};

IndexedParser::IndexedParser(Arena& arena)
    : arena_(arena), index_(std::make_unique<Index>()), names_(std::make_unique<KnownNames>()) {}
IndexedParser::~IndexedParser() = default;

bool IndexedParser::index(std::string_view text) {
  constexpr size_t kKeptCapacity = 4 << 20;
  if (text.empty()) return false;
  if (index_->capacity < text.size() || index_->capacity > kKeptCapacity) {
    *index_ = {};
    const size_t capacity = text.size() + text.size() / 4 + 64;
    if (simdjson::get_active_implementation()->create_dom_parser_implementation(capacity, 1, index_->scanner) !=
        simdjson::SUCCESS) {
      throw std::bad_alloc();
    }
    // An element takes two bytes of text or more and a field four, but for one in each open container.
    index_->stack =
        std::make_unique_for_overwrite<char[]>(capacity * sizeof(Value) / 2 + (kMaxNesting + 1) * sizeof(Field));
    index_->capacity = capacity;
  }
  auto& scanner = *index_->scanner;
  const auto* bytes = reinterpret_cast<const uint8_t*>(text.data());
  if (scanner.stage1(bytes, text.size(), simdjson::stage1_mode::regular) != simdjson::SUCCESS) return false;
  uint32_t* tokens = scanner.structural_indexes.get();
  tokens[scanner.n_structural_indexes] = tokens[scanner.n_structural_indexes + 1] = static_cast<uint32_t>(text.size());
  text_ = text.begin();
  end_ = text.end();
  token_ = tokens;
  stack_ = index_->stack.get();
  findBackslash(text_);
  return true;
}

void IndexedParser::findBackslash(const char* from) {
  const void* found = std::memchr(from, '\\', static_cast<size_t>(end_ - from));
  backslash_ = found != nullptr ? static_cast<const char*>(found) : end_;
}

bool IndexedParser::seek(size_t offset) {
  while (*token_ < offset) ++token_;
  return *token_ == offset;
}

[[gnu::noinline]] bool IndexedParser::readEscapedString(std::string_view& text) {
  findBackslash(text.end());
  // An empty name stays in the text: the arena would give it no bytes for `mayRepeatNames` to read.
  return text.empty() || unescape(text, false, arena_, text) == nullptr;
}

[[gnu::always_inline]] inline bool IndexedParser::readString(Token token, std::string_view& text) {
  // Only white space stands between the closing quote and the next token.
  const char* close = text_ + token[1] - 1;
  while (*close != '"') [[unlikely]]-- close;
  text = {text_ + token[0] + 1, close};
  if (backslash_ < close) [[unlikely]] {
    std::string_view escaped = text;
    if (!readEscapedString(escaped)) return false;
    text = escaped;
  }
  return true;
}

[[gnu::noinline]] bool IndexedParser::readScalar(Token token, Value& value) {
  const char* start = text_ + token[0];
  const auto startsWith = [start](std::string_view word) { return std::memcmp(start, word.data(), word.size()) == 0; };
  const char* after = start + 4;
  if (startsWith("null")) {
    value = nullptr;
  } else if (startsWith("true")) {
    value = true;
  } else if (startsWith("false")) {
    value = false;
    ++after;
  } else {
    after = readNumber(start, end_, arena_, value);
  }
  return after != nullptr && (after == text_ + token[1] || isJsonSpace(*after));
}

[[gnu::always_inline]] inline IndexedParser::Token IndexedParser::readValue(Token token, Value& value, char* room,
                                                                            int depth, NameChoice& names) {
  const char* start = text_ + token[0];
  if (*start == '"') {
    std::string_view text;
    if (!readString(token, text)) return nullptr;
    value = text;
    return token + 1;
  }
  if (isDigit(*start)) {
    // Integers of up to 16 digits that reach the next token.
    const auto length = static_cast<int>(token[1] - token[0]);
    const auto word = loadBytes<uint64_t>(start);
    if (*start != '0' || !isDigit(start[1])) [[likely]] {
      if (leadingDigits(word) == length) [[likely]] {
        value = static_cast<int32_t>(digitsValue(word, length));
        return token + 1;
      }
      const auto second = loadBytes<uint64_t>(start + 8);
      if (leadingDigits(word) == 8 && leadingDigits(second) == length - 8) {
        value = static_cast<int64_t>(digitsValue(word, 8) * kPowersOfTen[length - 8] + digitsValue(second, length - 8));
        return token + 1;
      }
    }
  } else if (*start == '{') {
    return readObject(token + 1, value, room, depth + 1, names);
  } else if (*start == '[') {
    return readArray(token + 1, value, room, depth + 1, names);
  }
  return readScalar(token, value) ? token + 1 : nullptr;
}

/// Drops repeated names and reads wrappers. False if a wrapper is malformed. Leaves `fields` empty if it set `value`.
[[gnu::noinline]] bool IndexedParser::finishUnusualObject(std::span<Field>& fields, uint64_t suspects, Value& value) {
  if (suspects != 0 && mayRepeatNames(fields, suspects)) fields = fields.first(dropRepeatedNames(fields));
  if (!mayBeWrapper(fields)) return true;
  try {
    if (const auto typed = readWrapper(fields, arena_)) {
      value = *typed;
      fields = {};
    }
    return true;
  } catch (const Error&) {
    return false;
  }
}

/// `token` is the one after the closing brace.
[[gnu::always_inline]] inline IndexedParser::Token IndexedParser::closeObject(Token token, Value& value,
                                                                              std::span<Field> fields, int /*depth*/,
                                                                              uint64_t suspects) {
  if (text_[token[-1]] != '}') return nullptr;
  if (suspects != 0 || mayBeWrapper(fields)) {
    std::span<Field> remaining = fields;
    if (!finishUnusualObject(remaining, suspects, value)) return nullptr;
    if (remaining.empty()) return token;
    fields = remaining;
  }
  value = Value::objectOf(keep(fields, arena_));
  return token;
}

[[gnu::noinline]] KnownName* IndexedParser::learnName(Token token, NameChoice& names, std::span<const Field> earlier) {
  if (text_[token[0]] != '"' || text_[token[1]] != ':') return nullptr;
  return names_->learn(names, {text_ + token[0], text_ + token[1] + 1}, earlier);
}

IndexedParser::Token IndexedParser::readObject(Token token, Value& value, char* room, int depth, NameChoice& names) {
  const char* const text = text_;
  if (depth > kMaxNesting) return nullptr;
  if (text[*token] == '}') {
    value = Value::objectOf({});
    return token + 1;
  }
  auto* const first = reinterpret_cast<Field*>(room);
  Field* field = first;
  NameChoice* expected = &names;
  do {
    const char* spelling = text + *token;
    KnownName* name = expected->find(spelling);
    if (name == nullptr) [[unlikely]] {
      if (!expected->closed) name = learnName(token, *expected, {first, field});
      if (name == nullptr) return readUnknownFields(token, value, {first, field}, depth);
    }
    field->name = {spelling + 1, name->size};
    expected = &name->next;
    token = readValue(token + 2, field->value, reinterpret_cast<char*>(field + 1), depth, name->inner);
    if (token == nullptr) return nullptr;
    ++field;
  } while (text[*token++] == ',');
  return closeObject(token, value, {first, field}, depth, 0);
}

[[gnu::noinline]] IndexedParser::Token IndexedParser::readUnknownFields(Token token, Value& value,
                                                                        std::span<Field> known, int depth) {
  const char* const text = text_;
  uint64_t seen = 0;
  uint64_t seenTwice = 0;
  for (const Field& earlier : known) seen |= bitOfName(earlier.name);
  Field* field = known.data() + known.size();
  do {
    std::string_view name;
    if (text[token[0]] != '"' || text[token[1]] != ':' || !readString(token, name)) return nullptr;
    const uint64_t bit = bitOfName(name);
    seenTwice |= seen & bit;
    seen |= bit;
    field->name = name;
    token = readValue(token + 2, field->value, reinterpret_cast<char*>(field + 1), depth, names_->none);
    if (token == nullptr) return nullptr;
    ++field;
  } while (text[*token++] == ',');
  return closeObject(token, value, {known.data(), field}, depth, seenTwice);
}

IndexedParser::Token IndexedParser::readArray(Token token, Value& value, char* room, int depth, NameChoice& names) {
  if (depth > kMaxNesting) return nullptr;
  if (text_[*token] == ']') {
    value = Value::arrayOf({});
    return token + 1;
  }
  auto* const first = reinterpret_cast<Value*>(room);
  Value* element = first;
  do {
    token = readValue(token, *element, reinterpret_cast<char*>(element + 1), depth, names);
    if (token == nullptr) return nullptr;
    ++element;
  } while (text_[*token++] == ',');
  if (text_[token[-1]] != ']') return nullptr;
  const std::span<Value> elements(first, element);
  value = Value::arrayOf(keep(elements, arena_));
  return token;
}

bool IndexedParser::parse(Value& value) {
  const char first = peek();
  const Token after = first == '{'   ? readObject(token_ + 1, value, stack_, 1, names_->top)
                      : first == '[' ? readArray(token_ + 1, value, stack_, 1, names_->top)
                                     : nullptr;
  if (after == nullptr) {
    // The failed attempt may have passed backslashes of documents that are still to be read.
    backslash_ = text_ + *token_;
    return false;
  }
  storeWhole(value, value);
  token_ = after;
  return true;
}

}  // namespace mapfold
