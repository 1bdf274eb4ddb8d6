#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "base/codes.hpp"
#include "base/parse_all.hpp"
#include "base/text.hpp"
#include "query/eval/arithmetic.hpp"
#include "query/mongo/operators.hpp"
#include "value/json/extended_json.hpp"
#include "value/strictness.hpp"
#include "value/values.hpp"

/// The operators of `$expr` that test and convert types.
namespace mapfold {
namespace {

struct BsonType {
  int number;
  std::optional<Type> type;
  std::string_view formerName{};
};

constexpr auto kBsonTypes = std::to_array<BsonType>({
    {1, Type::Double},   {2, Type::String},     {3, Type::Object},
    {4, Type::Array},    {5, Type::Binary},     {6, Type::Undefined},
    {7, Type::ObjectId}, {8, Type::Bool},       {9, Type::Date},
    {10, Type::Null},    {11, Type::Regex},     {12, {}, "dbPointer"},
    {13, Type::Code},    {14, {}, "symbol"},    {15, {}, "javascriptWithScope"},
    {16, Type::Int32},   {17, Type::Timestamp}, {18, Type::Int64},
    {19, Type::Decimal}, {-1, Type::MinKey},    {127, Type::MaxKey},
});

/// The whole text, which may start with a plus sign.
template <class Number>
std::optional<Number> parseWhole(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  return parseAll<Number>(text);
}

// Each conversion gives a missing value where there is none.

Value toLong(Value value) {
  const auto number = value.type() == Type::Bool || value.type() == Type::Date
                          ? wholeMillis(value, "a date as a number")
                      : value.isString() ? parseWhole<int64_t>(value.bytes())
                                         : truncateToInt(value);
  return number ? Value::fromBits(Type::Int64, *number) : Value();
}

Value toInt(Value value) {
  const Value number = value.type() == Type::Date ? Value() : toLong(value);
  return number.exists() && std::in_range<int32_t>(number.bits()) ? Value(number.bits()) : Value();
}

Value toDouble(Value value) {
  if (value.isString()) {
    const auto number = parseWhole<double>(value.bytes());
    return number ? Value(*number) : Value();
  }
  if (!value.isNumber()) return toLong(value).exists() ? Value(static_cast<double>(value.bits())) : Value();
  const double number = value.asDouble();
  const bool outOfRange = value.type() == Type::Decimal && isFinite(value) && value != 0 && !std::isnormal(number);
  return outOfRange ? Value() : number;
}

Value toDecimalValue(Value value, Arena& arena) {
  if (value.isString()) {
    const auto number = Decimal::parse(value.bytes());
    if (!number && parseWhole<double>(value.bytes())) {
      throw FirmError(Error(concat("rounding ", describe(value), " to the 34 digits of a decimal is not supported")));
    }
    return number ? number->toValue(arena) : Value();
  }
  const Value number = value.isNumber() ? value : toLong(value);
  return number.exists() ? toDecimal(number, kMongoDigits).toValue(arena) : Value();
}

std::string doubleAsText(double number) {
  if (!std::isfinite(number)) return Decimal::nonFinite(number).toString();
  const bool plain = number == 0 || (std::abs(number) >= 1e-4 && std::abs(number) < 1e16);
  std::array<char, 40> text{};
  const auto format = plain ? std::chars_format::fixed : std::chars_format::scientific;
  return {text.data(), std::to_chars(text.begin(), text.end(), number, format).ptr};
}

std::string binaryAsText(Value binary) {
  constexpr uint8_t kUuidSubtype = 4;
  if (binary.binarySubtype() != kUuidSubtype || binary.size() != 16) return toBase64(binary.bytes());
  std::string text = toHex(binary.bytes());
  for (const size_t at : {20, 16, 12, 8}) text.insert(at, 1, '-');
  return text;
}

Value toDate(Value value) {
  if (value.type() == Type::Date) return value;
  if (value.isString()) return dateFromText(value.bytes());
  const auto millis = value.isNumber() && value.type() != Type::Int32 ? truncateToInt(value) : momentOf(value);
  return millis ? Value::date(*millis) : Value();
}

Value toObjectId(Value value, Arena& arena) {
  return value.isString() ? parseObjectId(value.bytes(), arena).value_or(Value()) : Value();
}

Value convert(Value value, std::optional<Type> target, Arena& arena) {
  const Value result = target == Type::Bool       ? isTruthy(value)
                       : target == Type::Int32    ? toInt(value)
                       : target == Type::Int64    ? toLong(value)
                       : target == Type::Double   ? toDouble(value)
                       : target == Type::Decimal  ? toDecimalValue(value, arena)
                       : target == Type::Date     ? toDate(value)
                       : target == Type::String   ? (value.isString() ? value : scalarAsText(value, arena))
                       : target == Type::ObjectId ? (value.type() == target ? value : toObjectId(value, arena))
                                                  : Value();
  if (result.exists()) return result;
  throw typeError(concat("cannot convert ", describe(value), " to ", target ? typeName(*target) : "that type"));
}

template <Type Target>
Value convertTo(const Call& call, Value value) {
  return convert(value, Target, call.arena);
}

Value convertOrElse(Operands operands, Arena& arena) {
  const Value input = operands[0];
  const Value onError = operands[2];
  const Value onNull = operands[3];
  const auto target = operands[1].isNull() ? std::nullopt : namedType(operands[1]);
  if (input.isNull()) return isOmitted(onNull) ? nullptr : onNull;
  if (operands[1].isNull()) return nullptr;
  return orOnError(onError, [&] { return convert(input, target, arena); });
}

Value typeOf(Operands operands, Arena& /*arena*/) { return typeName(operands[0].type()); }
Value isNumber(Operands operands, Arena& /*arena*/) { return operands[0].isNumber(); }
Value isArray(Operands operands, Arena& /*arena*/) { return operands[0].isArray(); }

constexpr auto kTypeOperators = std::to_array<CallKind>({
    {"$type", 1, 1, variadic<typeOf>},
    {"$isNumber", 1, 1, variadic<isNumber>},
    {"$isArray", 1, 1, variadic<isArray>},
    {"$toBool", 1, 1, plain<convertTo<Type::Bool>>},
    {"$toInt", 1, 1, plain<convertTo<Type::Int32>>},
    {"$toLong", 1, 1, plain<convertTo<Type::Int64>>},
    {"$toDouble", 1, 1, plain<convertTo<Type::Double>>},
    {"$toDecimal", 1, 1, plain<convertTo<Type::Decimal>>},
    {"$toString", 1, 1, plain<convertTo<Type::String>>},
    {"$toDate", 1, 1, plain<convertTo<Type::Date>>},
    {"$toObjectId", 1, 1, plain<convertTo<Type::ObjectId>>},
    withFields("$convert", "input to onError onNull", 2, variadic<convertOrElse>),
});

}  // namespace

Value scalarAsText(Value value, Arena& arena) {
  switch (value.type()) {
    case Type::Int32:
    case Type::Int64:
    case Type::Decimal:
      return arena.copy(Decimal::of(value).toString());
    case Type::Double:
      return arena.copy(doubleAsText(value.asDouble()));
    case Type::Bool:
      return value.asBool() ? "true" : "false";
    case Type::Date:
      return dateAsText(wholeMillis(value, "a date as text"), arena);
    case Type::ObjectId:
      return arena.copy(toHex(value.bytes()));
    case Type::Binary:
      return arena.copy(binaryAsText(value));
    default:
      return {};
  }
}

std::span<const CallKind> typeOperators() { return kTypeOperators; }

std::optional<Type> namedType(Value nameOrNumber) {
  std::vector<std::string> names;
  for (const auto& [number, type, formerName] : kBsonTypes) {
    const std::string_view name = type ? typeName(*type) : formerName;
    if (nameOrNumber == name || nameOrNumber == number) return type;
    if (nameOrNumber.isString()) names.emplace_back(name);
  }
  throw Error::usage(concat(describe(nameOrNumber), " names no type",
                            nameOrNumber == "missing" ? ": use {$exists: false}"
                            : nameOrNumber.isString() ? concat("; the types are ", joined(names, ", "))
                                                      : ""));
}

}  // namespace mapfold
