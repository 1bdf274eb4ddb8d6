// The walks of `IndexedParser` that build only what is wanted.
#include <array>
#include <bit>

#include "input/json/indexed_parser.hpp"
#include "value/limits.hpp"

namespace mapfold {
namespace {

/// What the first byte of a string, a word or a plain integer demands of the rest. Where there is no shape, the kind of
/// the next value is hard to guess, and a table needs no guess.
struct PlainStart {
  /// Zero if the value is plain. `word` is its first 8 bytes, and `digits` how many of them it starts with.
  uint64_t differenceFrom(uint64_t word, uint32_t length, uint32_t digits) const {
    return ((word & used) ^ spelling) | ((length ^ (size | (digits & digitsCount))) & ~anyLength);
  }

  // All zeros must refuse a value: GCC 12 drops other default initialisers from a constant array.
  uint64_t used = 0;
  uint64_t spelling = 0;
  uint32_t size = 0;
  uint32_t digitsCount = 0;
  uint32_t anyLength = 0;
};

constexpr auto kPlainStarts = [] {
  std::array<PlainStart, 256> starts{};
  starts['"'].anyLength = UINT32_MAX;
  for (size_t digit = '1'; digit <= '9'; ++digit) starts[digit].digitsCount = UINT32_MAX;
  for (const std::string_view word : {"true", "false", "null", "0"}) {
    PlainStart& start = starts[static_cast<uint8_t>(word[0])];
    start.used = (uint64_t{1} << 8 * word.size()) - 1;
    start.size = static_cast<uint32_t>(word.size());
    for (size_t i = 0; i < word.size(); ++i) start.spelling |= uint64_t{static_cast<uint8_t>(word[i])} << 8 * i;
  }
  return starts;
}();

bool isObjectId(std::string_view text) {
  const auto allHex = [](const char* at) {
    const auto lane = loadBytes<Block::Lane>(at);
    return Block::maskOf((lane - '0' <= 9) | ((lane | 0x20) - 'a' <= 5)) == 0xffff;
  };
  return text.size() == 24 && allHex(text.data()) && allHex(text.data() + 8);
}

/// From 1 to `most` digits, which is 16 or less.
bool isDigits(std::string_view text, size_t most) {
  return text.size() - 1 < most &&
         static_cast<size_t>(std::countr_one(PortableWords::fewDigits(text.data()))) == text.size();
}

/// In UTC, with seconds or milliseconds, and no leap day or second.
bool isPlainDate(std::string_view text) {
  const auto within = [text](size_t at, const char* least, const char* most) {
    const auto lane = loadBytes<Block::Lane>(text.data() + at);
    return Block::maskOf((lane >= loadBytes<Block::Lane>(least)) & (lane <= loadBytes<Block::Lane>(most))) == 0xffff;
  };
  const auto pair = [text](size_t at) {
    return static_cast<size_t>(text[at] & 15) * 10 + static_cast<size_t>(text[at + 1] & 15);
  };
  static constexpr std::array<uint8_t, 20> kDays = {0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
  const bool endsWell = text.size() == 24 ? within(8, "00T00:00:00.000Z", "39T29:59:59.999Z")
                                          : text.size() == 20 && within(4, "-00-00T00:00:00Z", "-19-39T29:59:59Z");
  return endsWell && within(0, "0000-00-00T00:00", "9999-19-39T29:59") && pair(8) - 1 < kDays[pair(5)] && pair(11) < 24;
}

/// The token after the wrapper at `token`, if that is spelt as mongoexport does. Null leaves the answer open.
Token afterPlainWrapper(const char* text, Token token) {
  if (text[token[2]] != ':') return nullptr;
  const char* name = text + token[1];
  const bool isDate = spells(name, R"("$date")");
  if (text[token[3]] == '"') {
    const std::string_view content = rawString(text, token + 3);
    const bool plain = spells(name, R"("$oid")")          ? isObjectId(content)
                       : isDate                           ? isPlainDate(content)
                       : spells(name, R"("$numberLong")") ? isDigits(content, 16)
                       : spells(name, R"("$numberInt")")  ? isDigits(content, 9)
                                                          : spells(name, R"("$numberDouble")") && !content.empty() &&
                                                               plainNumberSize(content.data()) == content.size();
    return plain && text[token[4]] == '}' ? token + 5 : nullptr;
  }
  if (!isDate) return nullptr;
  if (isPlainInteger(text + token[3], token[4] - token[3])) return text[token[4]] == '}' ? token + 5 : nullptr;
  const bool holdsLong = text[token[3]] == '{' && spells(text + token[4], R"("$numberLong")");
  const Token closer = holdsLong ? afterPlainWrapper(text, token + 3) : nullptr;
  return closer != nullptr && text[*closer] == '}' ? closer + 1 : nullptr;
}

}  // namespace

[[gnu::always_inline]] inline Token IndexedParser::skipValue(Token token, int depth) {
  const char* start = text_ + token[0];
  const uint32_t length = token[1] - token[0];
  const auto digits = static_cast<uint32_t>(std::countr_one(PortableWords::fewDigits(start)));
  const auto word = loadBytes<uint64_t>(start);
  const uint64_t difference = kPlainStarts[word & 0xff].differenceFrom(word, length, digits);
  return difference == 0 ? token + 1 : skipUnusualValue(token, depth);
}

Token IndexedParser::skipUnusualValue(Token token, int depth) {
  const char* start = text_ + token[0];
  if (*start == '{' || *start == '[') {
    if (depth >= kMaxNesting) return nullptr;
    if (text_[token[1]] == (*start == '{' ? '}' : ']')) return token + 2;
    if (*start == '[') return skipElements(token + 1, depth + 1);
    return mayOpenWrapper(text_, token) ? skipWrapper(token, depth) : skipFields(token + 1, depth + 1);
  }
  Value unused;
  return *start == '"' || isPlainNumber(start, token[1] - token[0]) || readScalar(token, unused) ? token + 1 : nullptr;
}

Token IndexedParser::skipWrapper(Token token, int depth) {
  if (const Token after = depth + 2 <= kMaxNesting ? afterPlainWrapper(text_, token) : nullptr) return after;
  Value unused;
  return readObject(token + 1, unused, stack_.get(), depth + 1, shapes_.noNames());
}

Token IndexedParser::skipFields(Token token, int depth) {
  const char* const text = text_;
  do {
    if (text[token[0]] != '"' || text[token[1]] != ':') return nullptr;
    token = skipValue(token + 2, depth);
    if (token == nullptr) return nullptr;
  } while (text[*token++] == ',');
  return text[token[-1]] == '}' ? token : nullptr;
}

Token IndexedParser::skipElements(Token token, int depth) {
  const char* const text = text_;
  do {
    token = skipValue(token, depth);
    if (token == nullptr) return nullptr;
  } while (text[*token++] == ',');
  return text[token[-1]] == ']' ? token : nullptr;
}

bool IndexedParser::skip() {
  // Then `index` has left the escapes unchecked.
  if (Value unused; layout_.paths().isAll()) return parse(unused);
  return (peek() == '{' || peek() == '[') && finish(skipUnusualValue(token_, 0));
}

Token IndexedParser::fillValue(Token token, Field* row, size_t slot, int depth) {
  if (layout_.slots()[slot].whole) return readValue(token, row[slot].value, stack_.get(), depth, shapes_.namesIn(slot));
  if (text_[*token] == '{' && !mayOpenWrapper(text_, token)) {
    openObject(row, slot);
    return text_[token[1]] == '}' ? token + 2 : fillFields(token + 1, row, slot, depth + 1);
  }
  Value value;
  token = readValue(token, value, stack_.get(), depth, shapes_.namesIn(slot));
  if (token != nullptr) layout_.fill(row, slot, value);
  return token;
}

Token IndexedParser::fillFields(Token token, Field* row, size_t slot, int depth) {
  const char* const text = text_;
  const uint64_t wanted = wantedNames_[slot];
  do {
    std::string_view name;
    if (text[token[0]] != '"' || text[token[1]] != ':' || !readString(token, name)) return nullptr;
    const auto child = (bitOfName(name) & wanted) != 0 ? layout_.childNamed(slot, name) : std::nullopt;
    token = child ? fillValue(token + 2, row, *child, depth) : skipValue(token + 2, depth);
    if (token == nullptr) return nullptr;
  } while (text[*token++] == ',');
  return text[token[-1]] == '}' ? token : nullptr;
}

}  // namespace mapfold
