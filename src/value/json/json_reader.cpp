#include "value/json/json_reader.hpp"

#include <unicode/utf8.h>

#include <algorithm>
#include <cmath>

#include "base/line_ends.hpp"
#include "base/option_names.hpp"
#include "base/text.hpp"
#include "value/json/extended_json.hpp"
#include "value/json/json_tokens.hpp"
#include "value/limits.hpp"
#include "value/values.hpp"

namespace mapfold {
namespace {

constexpr char kRecordSeparator = '\x1e';  // RFC 7464, as `jq --seq` writes it

bool isWordCharacter(char c) {
  return isAsciiLetter(c) || isDigit(c) || c == '_' || c == '$' || static_cast<uint8_t>(c) >= 0x80;
}

std::string adviceForWord(std::string_view word) {
  if (word == "True" || word == "False" || word == "None") return "this is Python's repr, not JSON: use json.dumps";
  if (word == "function") return "write a function as a string, or as {\"$code\": \"...\"}";
  return "expected a value (text needs quotes)";
}

}  // namespace

size_t lastDocumentBoundary(std::string_view text) {
  for (size_t at = afterLastLineEnd(text); at != 0; at = afterLastLineEnd(text.substr(0, at - 1))) {
    if (at == text.size() || (text[at] != '{' && text[at] != '[')) continue;
    const size_t before = text.find_last_not_of(" \t\r\n", at - 1);
    if (before != kNone && (text[before] == '}' || text[before] == ']')) return at;
  }
  return kNone;
}

std::string SyntaxError::explain(std::string_view text) const {
  constexpr size_t kContext = 30;
  const size_t fault = std::min(offset, text.size());
  size_t start = fault;
  while (start > 0 && !isLineEnd(text[start - 1]) && (fault - start < kContext || isUtf8Continuation(text[start]))) {
    if (fault - --start > kContext + 3) break;
  }
  const bool cut = start > 0 && !isLineEnd(text[start - 1]);
  const std::string_view before = text.substr(start, fault - start);
  std::string_view after = text.substr(fault, kContext + 4);
  after = after.substr(0, after.find_first_of("\r\n"));
  return concat(what(), ": ", cut ? "..." : "",
                printable(before.substr(std::min(before.find_first_not_of(" \t"), before.size()))), "<HERE>",
                printable(shortened(after, kContext)));
}

void JsonReader::failAt(size_t offset, const std::string& cause, bool atEnd) const {
  throw SyntaxError(cause, offset, atEnd || at_ >= text_.size(), openObjects_);
}

void JsonReader::fail(const std::string& expectation) const {
  if (at_ < text_.size() && text_[at_] == '\0') {
    failAt(at_, concat("a NUL byte: the file is binary, or UTF-16 with no byte-order mark (then use ",
                       option("ReadOptions::encoding", "utf-16le"), ')'));
  }
  // The same words at the end of the text, so that the message does not depend on where a chunk ends.
  const bool brokeOff = at_ >= text_.size() || text_.substr(tokenEnd_, at_ - tokenEnd_).find_first_of("\r\n") != kNone;
  if (brokeOff && tokenEnd_ > 0 && !isJsonSpace(text_[tokenEnd_ - 1])) failAt(tokenEnd_, expectation);
  failAt(at_, expectation);
}

bool JsonReader::skipSpace() {
  while (at_ < text_.size()) {
    const char c = text_[at_];
    if (isJsonSpace(c) || c == kRecordSeparator) {
      ++at_;
    } else if (c == '/' && at_ + 1 < text_.size() && (text_[at_ + 1] == '/' || text_[at_ + 1] == '*')) {
      skipComment();
    } else if (c == kUtf8Mark[0] && text_.substr(at_).starts_with(kUtf8Mark)) {
      at_ += kUtf8Mark.size();  // `cat` of files that each have one
    } else {
      return true;
    }
  }
  return false;
}

void JsonReader::skipComment() {
  if (text_[at_ + 1] == '/') {
    at_ = std::min(text_.find_first_of("\r\n", at_), text_.size());
    return;
  }
  const size_t end = text_.find("*/", at_ + 2);
  // Chunks are cut between documents, so a comment around several would be whole in one run and not in another.
  if (end == kNone || lastDocumentBoundary(text_.substr(at_, end - at_)) != kNone) {
    throw SyntaxError("a /* comment is not closed, or holds several documents: put // before each line", at_,
                      end == kNone);
  }
  at_ = end + 2;
}

bool JsonReader::take(char token) {
  if (!skipSpace() || text_[at_] != token) return false;
  tokenEnd_ = ++at_;
  return true;
}

Value JsonReader::readValue(int depth) {
  fields_.clear();
  elements_.clear();
  return readAny(depth);
}

Value JsonReader::readAny(int depth) {
  const char c = peek();
  if (c == '{') return readObject(depth + 1);
  if (c == '[') return Value::arrayOf(readList(']', depth + 1));
  if (c == '"' || c == '\'') return readString();
  if (c == '/') return readRegex();
  if (isDigit(c) || c == '-' || text_.substr(at_).starts_with("+I")) return readNumeral();
  if (!isWordCharacter(c)) fail("expected a value");
  return readWord(depth);
}

Value JsonReader::readObject(int depth) {
  const size_t start = at_;
  if (depth > kMaxNesting) failAt(start, concat("nesting is deeper than the limit of ", kMaxNesting));
  take('{');
  openObjects_.push_back(start);
  const size_t first = fields_.size();
  while (!take('}')) {
    const std::string_view name = readName();
    const Value value = readAny(depth);
    fields_.push_back({name, value});
    if (!take(',') && peek() != '}') fail("expected ',' or '}'");
  }
  openObjects_.pop_back();
  std::span<Field> fields = arena_.copyArray<Field>(std::span(fields_).subspan(first));
  fields_.resize(first);
  fields = fields.first(dropRepeatedNames(fields));
  try {
    if (mayBeWrapper(fields)) return readWrapper(fields, arena_).value_or(Value::objectOf(fields));
  } catch (const Error& error) {
    throw SyntaxError(error.what(), start, false);
  }
  return Value::objectOf(fields);
}

std::span<const Value> JsonReader::readList(char closer, int depth) {
  if (depth > kMaxNesting) failAt(at_, concat("nesting is deeper than the limit of ", kMaxNesting));
  tokenEnd_ = ++at_;
  const size_t first = elements_.size();
  while (!take(closer)) {
    const Value element = readAny(depth);
    elements_.push_back(element);
    if (!take(',') && peek() != closer) fail(concat("expected ',' or '", closer, "'"));
  }
  const std::span<Value> elements = arena_.copyArray<Value>(std::span(elements_).subspan(first));
  elements_.resize(first);
  return elements;
}

std::string_view JsonReader::readName() {
  const char c = peek();
  if (c != '"' && c != '\'' && !isWordCharacter(c)) fail("expected a field name or '}'");
  const std::string_view name = isWordCharacter(c) ? scanWord(true) : readString();
  if (!take(':')) fail("expected ':'");
  return name;
}

void JsonReader::checkUtf8(size_t start, size_t end) const {
  const auto* bytes = reinterpret_cast<const uint8_t*>(text_.data());
  for (size_t at = start; at < end;) {
    const size_t first = at;
    UChar32 c = 0;
    U8_NEXT(bytes, at, end, c);
    if (c < 0)
      failAt(first,
             "the text is not UTF-8: name its encoding, such as " + option("ReadOptions::encoding", "windows-1252"));
  }
}

std::string_view JsonReader::readString() {
  const char quote = text_[at_];
  const size_t start = ++at_;
  bool escapes = false;
  bool ascii = true;
  for (bool escaped = false; at_ < text_.size() && (escaped || text_[at_] != quote); ++at_) {
    const auto byte = static_cast<uint8_t>(text_[at_]);
    if (byte < 0x20) break;
    ascii = ascii && byte < 0x80;
    escaped = !escaped && byte == '\\';
    escapes = escapes || escaped;
  }
  if (at_ == text_.size() || isLineEnd(text_[at_])) failAt(at_, "the line ends inside a string");
  if (text_[at_] == '\0') fail("");
  if (text_[at_] != quote) failAt(at_, "a control character in a string must be escaped, as \\t is");
  if (!ascii) checkUtf8(start, at_);
  std::string_view text = text_.substr(start, at_ - start);
  if (const char* bad = escapes ? unescape(text, true, arena_, text) : nullptr) {
    failAt(static_cast<size_t>(bad - text_.data()), "a bad escape (a backslash is written \\\\)");
  }
  tokenEnd_ = ++at_;
  return text;
}

Value JsonReader::readNumeral() {
  const size_t start = at_;
  while (at_ < text_.size() && (isWordCharacter(text_[at_]) || std::string_view("+-.").find(text_[at_]) != kNone))
    ++at_;
  tokenEnd_ = at_;
  const std::string_view token = text_.substr(start, at_ - start);
  if (token == "-Infinity") return -HUGE_VAL;
  if (token == "+Infinity") return HUGE_VAL;
  if (const auto number = parseNumber(token, arena_)) return *number;
  const bool tooLong = token.size() > 34 && token.find_first_not_of("0123456789", 1) == kNone;
  failAt(start, tooLong ? "an integer has more than 34 digits, the limit of exact numbers: put it in quotes"
                        : "a malformed number, or one out of range");
}

Value JsonReader::readRegex() {
  const size_t start = at_++;
  for (bool escaped = false, inClass = false; at_ < text_.size() && static_cast<uint8_t>(text_[at_]) >= 0x20; ++at_) {
    const char c = text_[at_];
    if (!escaped && !inClass && c == '/') {
      checkUtf8(start, at_);
      const std::string_view pattern = text_.substr(start + 1, at_++ - start - 1);
      const std::string_view options = scanWord(false);
      if (options.find_first_not_of("gilmsux") != kNone) break;
      return makeRegex(pattern, options, arena_);
    }
    if (!escaped && (c == '[' || c == ']')) inClass = c == '[';
    escaped = !escaped && c == '\\';
  }
  failAt(start, "expected a value or a /regex/ (text needs quotes)");
}

std::string_view JsonReader::scanWord(bool dots) {
  const size_t start = at_;
  while (at_ < text_.size() && (isWordCharacter(text_[at_]) || (dots && text_[at_] == '.'))) ++at_;
  checkUtf8(start, at_);
  tokenEnd_ = at_;
  return text_.substr(start, at_ - start);
}

Value JsonReader::readWord(int depth) {
  const size_t start = at_;
  std::string_view word = scanWord(true);
  if (word == "true" || word == "false") return word == "true";
  if (word == "null") return nullptr;
  if (word == "NaN") return std::nan("");
  if (word == "Infinity") return HUGE_VAL;
  if (word == "undefined") return Value::fromBits(Type::Undefined);
  if (word == "new" && skipSpace()) word = scanWord(true);
  if (!isShellConstructor(word)) failAt(start, adviceForWord(word));
  if (word != "MinKey" && word != "MaxKey" && peek() != '(') fail("expected '('");
  const bool hasArguments = at_ < text_.size() && text_[at_] == '(';
  const std::span<const Value> arguments = hasArguments ? readList(')', depth + 1) : std::span<const Value>();
  try {
    return callShellConstructor(word, arguments, arena_);
  } catch (const Error& error) {
    throw SyntaxError(error.what(), start, false);
  }
}

OwnedValue OwnedValue::parse(std::string_view text) {
  Arena arena;
  JsonReader reader(text, arena);
  try {
    const Value value = reader.readValue();
    if (reader.skipSpace()) reader.fail("expected the end of the text");
    return value;
  } catch (const SyntaxError& error) {
    throw Error::usage(error.explain(text));
  }
}

}  // namespace mapfold
