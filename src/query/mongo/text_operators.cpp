#include <algorithm>
#include <array>
#include <charconv>

#include "base/text.hpp"
#include "query/eval/arithmetic.hpp"
#include "query/eval/pattern.hpp"
#include "query/eval/texts.hpp"
#include "query/mongo/operators.hpp"
#include "value/values.hpp"

/// The text operators of `$expr`.
namespace mapfold {
namespace {

/// The older operators take null as empty text, and spell out numbers and dates.
std::string_view coerced(Value value, Arena& arena) {
  if (value.isNull()) return {};
  if (value.type() == Type::Code) return value.bytes();
  if (value.type() == Type::Date) return scalarAsText(value, arena).bytes();
  if (!value.isNumber()) return textOperand(value);
  if (value.type() != Type::Double) return arena.copy(Decimal::of(value).toString());
  std::array<char, 32> text{};
  const char* end = std::to_chars(text.begin(), text.end(), value.asDouble(), std::chars_format::general, 6).ptr;
  return arena.copy({text.data(), end});
}

/// Changes ASCII letters only, as MongoDB does.
template <char From, char To>
Value changeCase(Operands operands, Arena& arena) {
  const std::span<char> text = arena.copyArray<char>(coerced(operands[0], arena));
  for (char& c : text) {
    if (c >= From && c < From + 26) c = static_cast<char>(c - From + To);
  }
  return std::string_view(text.data(), text.size());
}

constexpr auto toUpperAscii = changeCase<'a', 'A'>;

Value compareIgnoringCase(Operands operands, Arena& arena) {
  return std::clamp(compare(toUpperAscii(operands.first(1), arena), toUpperAscii(operands.last(1), arena)), -1, 1);
}

Value concatenate(Operands operands, Arena& arena) {
  for (const Value part : operands) {
    if (part.isNull()) return nullptr;
    textOperand(part);
  }
  return joinTexts(operands, "", arena);
}

Value lengthInCodePoints(Operands operands, Arena& /*arena*/) { return countCodePoints(textOperand(operands[0])); }

Value lengthInBytes(Operands operands, Arena& /*arena*/) { return textOperand(operands[0]).size(); }

Value codePointRange(Operands operands, Arena& arena) {
  const std::string_view text = coerced(operands[0], arena);
  const size_t start = skipCodePoints(text, 0, intOperand(operands[1], 0));
  return text.substr(start, skipCodePoints(text, start, intOperand(operands[2], 0)) - start);
}

Value byteRange(Operands operands, Arena& arena) {
  const std::string_view text = coerced(operands[0], arena);
  const auto offset = [](Value number) {
    const auto whole = truncateToInt(number);
    if (!whole) throw wrongOperand("a number of bytes", number);
    return *whole;
  };
  if (offset(operands[1]) < 0) throw wrongOperand("a start from 0 up", operands[1]);
  const size_t start = std::min(static_cast<size_t>(offset(operands[1])), text.size());
  const std::string_view part = text.substr(start, static_cast<size_t>(offset(operands[2])));  // negative: the rest
  for (const size_t cut : {start, start + part.size()}) {
    if (cut < text.size() && isUtf8Continuation(text[cut])) throw Error("the range cuts a character: use $substrCP");
  }
  return part;
}

Value indexOfCodePoint(Operands operands, Arena& /*arena*/) {
  if (operands[0].isNull()) return nullptr;
  const std::string_view text = textOperand(operands[0]);
  const std::string_view wanted = textOperand(operands[1]);
  const int64_t first = operands.size() > 2 ? intOperand(operands[2], 0) : 0;
  const int64_t end = operands.size() > 3 ? intOperand(operands[3], 0) : INT32_MAX;
  if (text.empty()) return wanted.empty() && first == 0 ? 0 : -1;
  // The match must start before the end, but may reach past it.
  const size_t found = text.find(wanted, skipCodePoints(text, 0, first));
  if (found >= skipCodePoints(text, 0, end)) return -1;
  return countCodePoints(text.substr(0, found));
}

Value indexOfByte(Operands operands, Arena& /*arena*/) {
  if (operands[0].isNull()) return nullptr;
  const std::string_view text = textOperand(operands[0]);
  const std::string_view wanted = textOperand(operands[1]);
  const auto first = static_cast<size_t>(operands.size() > 2 ? intOperand(operands[2], 0) : 0);
  const auto end = static_cast<size_t>(operands.size() > 3 ? intOperand(operands[3], 0) : INT32_MAX);
  return static_cast<int64_t>(text.substr(0, end).find(wanted, first));
}

Value splitAt(Operands operands, Arena& arena) {
  if (anyNull(operands)) return nullptr;
  const std::string_view text = textOperand(operands[0]);
  return splitText(text, textOperand(operands[1]), arena);
}

template <bool Left, bool Right>
Value trim(Operands operands, Arena& /*arena*/) {
  if (operands[0].isNull()) return nullptr;
  std::string_view text = textOperand(operands[0]);
  if (anyNull(operands)) return nullptr;
  const std::string_view unwanted = isOmitted(operands[1]) ? kSpaces : textOperand(operands[1]);
  if (Left) text = trimStart(text, unwanted);
  return Right ? trimEnd(text, unwanted) : text;
}

template <bool All>
Value replace(Operands operands, Arena& arena) {
  for (const Value operand : operands) {
    if (!operand.isNull()) textOperand(operand);
  }
  if (anyNull(operands)) return nullptr;
  return replaceText(operands[0].bytes(), operands[1].bytes(), operands[2].bytes(), All, arena);
}

// Regular expressions

/// Of the regex and the options. None if the regex is null.
std::optional<Pattern> patternOf(Operands settings) {
  if (!settings[0].isNull()) return Pattern(settings[0], settings[1]);
  if (!settings[1].isNull()) textOperand(settings[1]);
  return std::nullopt;
}

/// Null if there is nothing to search in, or for.
const Pattern* patternFor(const Call& call, Value text) {
  if (text.isNull()) return nullptr;
  textOperand(text);
  const auto& pattern = call.detailAs<std::optional<Pattern>>();
  return pattern ? &*pattern : nullptr;
}

/// `index` counts the code points before the match.
Value describeMatch(const Pattern& pattern, const Pattern::Match& match, size_t index, Arena& arena) {
  const auto textOfGroup = [&](size_t number) {
    const auto group = match.group(number);
    return group ? Value(*group) : nullptr;
  };
  const std::span<Value> captures = arena.allocateArray<Value>(pattern.groupCount());
  for (size_t i = 0; i < captures.size(); ++i) captures[i] = textOfGroup(i + 1);
  return Value::objectOf(arena.copyArray<Field>(
      std::array{Field("match", textOfGroup(0)), Field("idx", index), Field("captures", Value::arrayOf(captures))}));
}

Value regexMatch(const Call& call, Value text) {
  const Pattern* pattern = patternFor(call, text);
  return pattern != nullptr && pattern->foundIn(text.bytes());
}

Value regexFind(const Call& call, Value text) {
  const Pattern* pattern = patternFor(call, text);
  const auto match = pattern != nullptr ? pattern->find(text.bytes()) : std::nullopt;
  if (!match) return nullptr;
  return describeMatch(*pattern, *match, countCodePoints(text.bytes().substr(0, match->start())), call.arena);
}

Value regexFindAll(const Call& call, Value text) {
  const Pattern* pattern = patternFor(call, text);
  if (pattern == nullptr) return Value::arrayOf({});
  std::vector<Value> all;
  size_t counted = 0;
  size_t index = 0;
  const size_t used = call.arena.usedBytes();
  // Unlike PCRE2, MongoDB skips a character after an empty match, and stops when it has reached the end.
  for (auto match = pattern->find(text.bytes()); match && (all.empty() || match->start() != text.size());) {
    index += countCodePoints(text.bytes().substr(counted, match->start() - counted));
    counted = match->start();
    all.push_back(describeMatch(*pattern, *match, index, call.arena));
    checkResultSize(call.arena.usedBytes() - used);
    match = pattern->find(text.bytes(), skipCodePoints(text.bytes(), match->end(), counted == match->end() ? 1 : 0));
  }
  return Value::arrayOf(call.arena.copyArray<Value>(all));
}

template <auto Search>
Expression buildSearch(CallSite& site) {
  const Expression& regex = site.operands[1];
  const Expression& options = site.operands[2];
  // A malformed constant is refused before any document is read.
  if (regex.isConstant() && options.isConstant()) patternOf(std::array<Value, 2>{regex.constant, options.constant});
  return bound<patternOf, Search, 0, Nulls::AreValues>(site);
}

constexpr auto kTextOperators = std::to_array<CallKind>({
    {"$concat", 0, kAnyCount, variadic<concatenate, kAnyCount>},
    {"$toLower", 1, 1, variadic<changeCase<'A', 'a'>>},
    {"$toUpper", 1, 1, variadic<toUpperAscii>},
    {"$strcasecmp", 2, 2, variadic<compareIgnoringCase>},
    {"$strLenCP", 1, 1, variadic<lengthInCodePoints>},
    {"$strLenBytes", 1, 1, variadic<lengthInBytes>},
    {"$substrCP", 3, 3, variadic<codePointRange>},
    {"$substrBytes", 3, 3, variadic<byteRange>},
    {"$substr", 3, 3, variadic<byteRange>},
    {"$indexOfCP", 2, 4, variadic<indexOfCodePoint, 1>},
    {"$indexOfBytes", 2, 4, variadic<indexOfByte, 1>},
    {"$split", 2, 2, variadic<splitAt>},
    withFields("$trim", "input chars", 1, variadic<trim<true, true>, 1>),
    withFields("$ltrim", "input chars", 1, variadic<trim<true, false>, 1>),
    withFields("$rtrim", "input chars", 1, variadic<trim<false, true>, 1>),
    withFields("$replaceOne", "input find replacement", 3, variadic<replace<false>>),
    withFields("$replaceAll", "input find replacement", 3, variadic<replace<true>>),
    withFields("$regexMatch", "input regex options", 2, buildSearch<regexMatch>),
    withFields("$regexFind", "input regex options", 2, buildSearch<regexFind>),
    withFields("$regexFindAll", "input regex options", 2, buildSearch<regexFindAll>),
});

}  // namespace

std::span<const CallKind> textOperators() { return kTextOperators; }

}  // namespace mapfold
