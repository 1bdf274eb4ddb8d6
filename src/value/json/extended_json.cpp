#include "value/json/extended_json.hpp"

#include <algorithm>
#include <array>

#include "base/digits.hpp"
#include "base/parse_all.hpp"
#include "base/text.hpp"
#include "value/bson.hpp"
#include "value/number/decimal.hpp"
#include "value/time/date_text.hpp"
#include "value/values.hpp"

namespace mapfold {
namespace {

constexpr uint8_t kUuidSubtype = 4;

[[noreturn, gnu::noinline]] void refuse(Value written, std::string_view wanted) {
  throw Error(concat(describe(written), " is not ", wanted));
}

[[noreturn, gnu::noinline]] void refuseContent(std::string_view wrapper, Value written) {
  refuse(written, concat("what ", wrapper, " holds in Extended JSON: write the value without it, or rename the field"));
}

template <class T>
T valid(std::optional<T> parsed, Value written, std::string_view wanted) {
  if (!parsed) refuse(written, wanted);
  return *std::move(parsed);
}

template <class T>
T integer(Value written, std::string_view wanted) {
  const auto number = written.isString() ? parseAll<int64_t>(written.bytes()) : exactInt(written);
  return static_cast<T>(valid(number && std::in_range<T>(*number) ? number : std::nullopt, written, wanted));
}

Value makeInt(Value written, Arena& /*arena*/) { return integer<int32_t>(written, "an integer of 32 bits"); }

Value makeLong(Value written, Arena& /*arena*/) {
  return Value::fromBits(Type::Int64, integer<int64_t>(written, "an integer of 64 bits"));
}

Value makeDouble(Value written, Arena& /*arena*/) {
  return written.isString() ? valid(parseAll<double>(written.bytes()), written, "a double") : written.asDouble();
}

Value makeDecimal(Value written, Arena& arena) {
  if (written.type() == Type::Decimal) return written;
  const auto decimal = written.isString() ? Decimal::parse(written.bytes()) : Decimal::parse(written.toString());
  return valid(decimal, written, "a decimal of at most 34 digits").toValue(arena);
}

Value makeObjectId(Value written, Arena& arena) {
  return valid(written.isString() ? parseObjectId(written.bytes(), arena) : std::nullopt, written,
               "an ObjectId of 24 hex digits");
}

Value makeDate(Value written, Arena& /*arena*/) {
  const auto millis = written.isString() ? parseIsoDate(written.bytes()) : exactInt(written);
  return Value::date(valid(millis, written, "a date: write it as 2024-01-31T12:00:00Z, or in whole milliseconds"));
}

/// As `$date`, but with every digit of a second's fraction.
Value makeExactDate(Value written, Arena& arena) {
  return Value::date(makeDate(written, arena).bits(), nanosPastMillisecond(written.bytes()));
}

Value makeUuid(Value written, Arena& arena) {
  std::string hex(written.asString());
  std::erase(hex, '-');
  const auto bytes = hex.size() == 32 ? fromHex(hex) : std::nullopt;
  return Value::fromBytes(Type::Binary, arena.copy(valid(bytes, written, "a UUID")), kUuidSubtype);
}

Value makeCode(Value written, Arena& /*arena*/) { return Value::fromBytes(Type::Code, written.asString()); }

Value makeSymbol(Value written, Arena& /*arena*/) { return symbolOf(written.asString()); }

Value makeBinary(Value base64, uint8_t subtype, Arena& arena) {
  return Value::fromBytes(Type::Binary, arena.copy(valid(fromBase64(base64.asString()), base64, "base64")), subtype);
}

uint8_t subtypeNumber(Value written) { return integer<uint8_t>(written, "a binary subtype"); }

uint8_t subtypeInHex(Value written) {
  if (!written.isString()) return subtypeNumber(written);
  const auto byte =
      written.size() - 1 < 2 ? fromHex(concat(written.size() == 1 ? "0" : "", written.bytes())) : std::nullopt;
  return static_cast<uint8_t>(valid(byte, written, "a binary subtype in hex")[0]);
}

Value makeTimestamp(Value seconds, Value increment) {
  const uint64_t high = integer<uint32_t>(seconds, "the seconds of a timestamp");
  const uint64_t low = integer<uint32_t>(increment, "the increment of a timestamp");
  return Value::fromBits(Type::Timestamp, static_cast<int64_t>(high << 32 | low));
}

/// A type that is written as one text or number.
struct SimpleType {
  std::string_view wrapper;
  std::array<std::string_view, 2> constructors;
  bool takesNumber;
  Value (*make)(Value written, Arena& arena);
};

constexpr std::array<SimpleType, 10> kSimpleTypes = {{
    {"$oid", {"ObjectId", "ObjectID"}, false, makeObjectId},
    {"$date", {"ISODate", "Date"}, true, makeDate},
    {"$numberLong", {"NumberLong", "Long"}, true, makeLong},
    {"$numberInt", {"NumberInt", "Int32"}, true, makeInt},
    {"$numberDouble", {"Double"}, true, makeDouble},
    {"$numberDecimal", {"NumberDecimal", "Decimal128"}, true, makeDecimal},
    {"$uuid", {"UUID"}, false, makeUuid},
    {"$code", {"Code"}, false, makeCode},
    {"$symbol", {"BSONSymbol"}, false, makeSymbol},
    {"$exactDate", {}, false, makeExactDate},
}};

const SimpleType* simpleConstructor(std::string_view name) {
  const auto* found = std::ranges::find_if(kSimpleTypes, [&](const SimpleType& type) {
    return type.constructors[0] == name || type.constructors[1] == name;
  });
  return found != kSimpleTypes.end() && !name.empty() ? found : nullptr;
}

bool isPair(Value object, std::string_view first, std::string_view second) {
  return object.size() == 2 && object[first].exists() && object[second].exists();
}

std::optional<Value> readSingleWrapper(std::string_view name, Value inner, Arena& arena) {
#pragma GCC unroll 10  // so that each name is compared as a constant
  for (const SimpleType& type : kSimpleTypes) {
    if (name != type.wrapper) continue;
    if (inner.isString() || (inner.isNumber() && type.takesNumber)) return type.make(inner, arena);
    refuseContent(name, inner);
  }
  if (name == "$binary" && isPair(inner, "base64", "subType")) {
    return makeBinary(inner["base64"], subtypeInHex(inner["subType"]), arena);
  }
  if (name == "$regularExpression" && isPair(inner, "pattern", "options")) {
    return makeRegex(inner["pattern"].asString(), inner["options"].asString(), arena);
  }
  if (name == "$timestamp" && isPair(inner, "t", "i")) return makeTimestamp(inner["t"], inner["i"]);
  if (name == "$minKey" && inner == 1) return Value::fromBits(Type::MinKey);
  if (name == "$maxKey" && inner == 1) return Value::fromBits(Type::MaxKey);
  if (name == "$undefined" && inner == true) return Value::fromBits(Type::Undefined);
  for (const std::string_view wrapper :
       {"$binary", "$regularExpression", "$timestamp", "$minKey", "$maxKey", "$undefined"}) {
    if (name == wrapper) refuseContent(name, inner);
  }
  return std::nullopt;
}

}  // namespace

std::optional<Value> parseObjectId(std::string_view hex, Arena& arena) {
  constexpr size_t kBytes = 12;
  char* bytes = arena.allocate(kBytes);
  if (hex.size() != 2 * kBytes || !decodeHex(hex, bytes)) return std::nullopt;
  return Value::fromBytes(Type::ObjectId, {bytes, kBytes});
}

std::optional<Value> readWrapper(std::span<const Field> fields, Arena& arena) {
  if (fields.size() == 1) return readSingleWrapper(fields[0].name, fields[0].value, arena);
  const Value object = Value::objectOf(fields);
  if (isPair(object, "$binary", "$type") && object["$binary"].isString()) {
    return makeBinary(object["$binary"], subtypeInHex(object["$type"]), arena);
  }
  if (fields.size() == 2 && object["$regex"].isString() && object["$options"].isString()) {
    return makeRegex(object["$regex"].bytes(), object["$options"].bytes(), arena);
  }
  return std::nullopt;
}

bool isShellConstructor(std::string_view name) {
  static constexpr std::array<std::string_view, 8> kOthers = {
      "BinData", "HexData", "Binary.createFromBase64", "Timestamp", "DBRef", "RegExp", "MinKey", "MaxKey"};
  return simpleConstructor(name) != nullptr || std::ranges::find(kOthers, name) != kOthers.end();
}

Value callShellConstructor(std::string_view name, std::span<const Value> arguments, Arena& arena) {
  const Value list = Value::arrayOf(arguments);
  const size_t count = arguments.size();
  if (const SimpleType* type = simpleConstructor(name); type != nullptr && count == 1)
    return type->make(list[0], arena);
  if (name == "MinKey" && count == 0) return Value::fromBits(Type::MinKey);
  if (name == "MaxKey" && count == 0) return Value::fromBits(Type::MaxKey);
  if (name == "Timestamp" && count == 2) return makeTimestamp(list[0], list[1]);
  if (name == "Timestamp" && count == 1) return makeTimestamp(list[0]["t"], list[0]["i"]);
  if (name == "BinData" && count == 2) return makeBinary(list[1], subtypeNumber(list[0]), arena);
  if (name == "Binary.createFromBase64" && count - 1 < 2) {
    return makeBinary(list[0], count == 2 ? subtypeNumber(list[1]) : 0, arena);
  }
  if (name == "HexData" && count == 2) {
    const std::string bytes = valid(fromHex(list[1].asString()), list[1], "hex");
    return Value::fromBytes(Type::Binary, arena.copy(bytes), subtypeNumber(list[0]));
  }
  if (name == "RegExp" && count - 1 < 2)
    return makeRegex(list[0].asString(), count == 2 ? list[1].asString() : "", arena);
  if (name == "DBRef" && count - 2 < 2) {
    const std::array<Field, 3> fields = {{{"$ref", list[0]}, {"$id", list[1]}, {"$db", list[2]}}};
    return Value::objectOf(arena.copyArray<Field>(std::span(fields).first(count)));
  }
  throw Error(concat(name, "(...) cannot take ", count, " arguments here"));
}

}  // namespace mapfold
