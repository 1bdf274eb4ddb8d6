#include "input/json/indexed_parser.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <bitset>

#include "value/json/extended_json.hpp"
#include "value/json/json_tokens.hpp"
#include "value/limits.hpp"
#include "value/values.hpp"

namespace mapfold {
namespace {

/// Copies word by word, as the items were just written. With `memcpy`, deeply nested documents take a fifth longer.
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

IndexedParser::IndexedParser(Arena& arena, const RowLayout& layout, InstructionSet set)
    : arena_(arena), layout_(layout), set_(set), index_(set), shapes_(layout) {
  for (const RowLayout::Slot& slot : layout.slots()) {
    uint64_t& bits = wantedNames_.emplace_back(0);
    for (const auto& child : layout.slots().subspan(slot.first, slot.count)) bits |= bitOfName(child.step.name.text());
  }
}

bool IndexedParser::index(std::string_view text) {
  token_ = index_.build(text);
  if (token_ == nullptr) return false;
  if (stackCapacity_ != index_.capacity()) {
    // An element takes two bytes of text or more and a field four, but for one in each open container.
    stack_ = std::make_unique_for_overwrite<char[]>(index_.capacity() * sizeof(Value) / 2 +
                                                    (kMaxNesting + 1) * sizeof(Field));
    stackCapacity_ = index_.capacity();
  }
  text_ = text.begin();
  end_ = text.end();
  hasEscapes_ = !index_.escapes().empty();
  // One pass then serves all strings that are skipped. Those that are built are checked as they are resolved.
  if (!layout_.paths().isAll() && !escapesAreValid(index_.escapes(), set_)) return false;
  shapes_.startText(text);
  return true;
}

bool IndexedParser::seek(size_t offset) {
  while (*token_ < offset) ++token_;
  return *token_ == offset;
}

bool IndexedParser::parse(Value& value) {
  return (peek() == '{' || peek() == '[') && finish(readValue(token_, value, stack_.get(), 0, shapes_.namesIn(0)));
}

[[gnu::noinline]] std::string_view IndexedParser::readEscapedString(std::string_view raw) {
  if (findBackslash(raw.begin(), raw.end()) == raw.end()) return raw;
  std::string_view text;
  unescape(raw, false, arena_, text, set_);
  return text;
}

[[gnu::noinline]] bool IndexedParser::readScalar(Token token, Value& value) {
  const char* start = text_ + token[0];
  const char* after = start + 4;
  if (spells(start, "null")) {
    value = nullptr;
  } else if (spells(start, "true")) {
    value = true;
  } else if (spells(start, "false")) {
    value = false;
    ++after;
  } else {
    after = readNumber(start, end_, arena_, value);
  }
  return after != nullptr && (after == text_ + token[1] || isJsonSpace(*after));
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
[[gnu::always_inline]] inline Token IndexedParser::closeObject(Token token, Value& value, std::span<Field> fields,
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

Token IndexedParser::readObject(Token token, Value& value, char* room, int depth, Edge* names) {
  const char* const text = text_;
  if (depth > kMaxNesting) return nullptr;
  if (text[*token] == '}') {
    value = Value::objectOf({});
    return token + 1;
  }
  auto* const first = reinterpret_cast<Field*>(room);
  Field* field = first;
  Edge* edge = names;
  do {
    const char* spelling = text + *token;
    while (!edge->startsShort(spelling)) {
      if (edge->other != nullptr) {
        edge = edge->other;
      } else if (edge->closed || (edge = shapes_.learnName(*edge, token, {first, field})) == nullptr) {
        return readUnknownFields(token, value, {first, field}, depth);
      }
    }
    field->name = {spelling + 1, edge->nameSize};
    token = readValue(token + 2, field->value, reinterpret_cast<char*>(field + 1), depth, edge->inner);
    if (token == nullptr) return nullptr;
    edge = edge->next;
    ++field;
  } while (text[*token++] == ',');
  return closeObject(token, value, {first, field}, 0);
}

[[gnu::noinline]] Token IndexedParser::readUnknownFields(Token token, Value& value, std::span<Field> known, int depth) {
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
    token = readValue(token + 2, field->value, reinterpret_cast<char*>(field + 1), depth, shapes_.noNames());
    if (token == nullptr) return nullptr;
    ++field;
  } while (text[*token++] == ',');
  return closeObject(token, value, {known.data(), field}, seenTwice);
}

Token IndexedParser::readArray(Token token, Value& value, char* room, int depth, Edge* names) {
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
  value = Value::arrayOf(keep(std::span(first, element), arena_));
  return token;
}

}  // namespace mapfold
