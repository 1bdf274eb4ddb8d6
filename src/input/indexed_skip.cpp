// The walks of `IndexedParser` that build only what is wanted.
#include "input/indexed_parser.hpp"
#include "value/dates.hpp"
#include "value/limits.hpp"

namespace mapfold {
namespace {

bool isObjectId(std::string_view text) {
  const auto allHex = [](const char* at) {
    const auto lane = loadBytes<Block::Lane>(at);
    return Block::maskOf((lane - '0' <= 9) | ((lane | 0x20) - 'a' <= 5)) == 0xffff;
  };
  return text.size() == 24 && allHex(text.data()) && allHex(text.data() + 8);
}

/// From 1 to `most` digits, which is 16 or less.
bool isDigits(std::string_view text, size_t most) {
  return text.size() - 1 < most && static_cast<size_t>(std::countr_one(digitsAt(text.data()))) == text.size();
}

/// As mongoexport writes them. False leaves the answer open.
bool isPlainWrapper(const char* name, std::string_view content) {
  if (spells(name, R"("$oid")")) return isObjectId(content);
  if (spells(name, R"("$date")")) return parseIsoDate(content).has_value();
  if (spells(name, R"("$numberLong")")) return isDigits(content, 16);
  return spells(name, R"("$numberInt")") && isDigits(content, 9);
}

}  // namespace

[[gnu::always_inline]] inline Token IndexedParser::skipValue(Token token, int depth) {
  const char* start = text_ + token[0];
  const uint32_t length = token[1] - token[0];
  // One branch for all three: where there is no shape, the kind of the next value is hard to guess.
  const int plain = int{*start == '"'} | int{isPlainInteger(start, length)} | int{isPlainWord(start, length)};
  return plain != 0 ? token + 1 : skipUnusualValue(token, depth);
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
  if (text_[token[2]] == ':' && text_[token[3]] == '"' && text_[token[4]] == '}' &&
      isPlainWrapper(text_ + token[1], rawString(text_, token + 3))) {
    return token + 5;
  }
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

bool IndexedParser::skip() { return (peek() == '{' || peek() == '[') && finish(skipUnusualValue(token_, 0)); }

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
    if (text[token[0]] != '"' || text[token[1]] != ':') return nullptr;
    const std::string_view name = readString(token);
    const auto child = (bitOfName(name) & wanted) != 0 ? layout_.childNamed(slot, name) : std::nullopt;
    token = child ? fillValue(token + 2, row, *child, depth) : skipValue(token + 2, depth);
    if (token == nullptr) return nullptr;
  } while (text[*token++] == ',');
  return text[token[-1]] == '}' ? token : nullptr;
}

}  // namespace mapfold
