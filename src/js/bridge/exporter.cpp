#include "js/bridge/exporter.hpp"

#include <js/Array.h>
#include <js/BigInt.h>
#include <js/Conversions.h>
#include <js/Date.h>
#include <js/Object.h>
#include <js/RegExp.h>
#include <jsfriendapi.h>

#include <algorithm>
#include <cmath>
#include <string>

#include "base/option_names.hpp"
#include "base/text.hpp"
#include "js/bridge/latin1.hpp"
#include "js/bridge/pending.hpp"
#include "value/limits.hpp"
#include "value/number/decimal.hpp"
#include "value/values.hpp"

namespace mapfold::js {
namespace {

[[noreturn]] void refuse(std::string_view what, std::string_view remedy) {
  throw Error(concat(what, " cannot be stored: ", remedy));
}

}  // namespace

Exporter::Exporter(JSContext* context, Boxes& boxes, Integers integers, size_t copyLimit)
    : cx_(context),
      boxes_(boxes),
      integers_(integers),
      copyLimit_(copyLimit),
      plainClass_(JS::GetClass(check(JS_NewPlainObject(context)))) {}

std::string_view Exporter::text(JSString* string, Arena& arena) {
  JSLinearString* linear = check(JS::StringToLinearString(cx_, string));
  if (JS::LinearStringHasLatin1Chars(linear)) {
    const JS::AutoCheckCannotGC noGc;
    const std::string_view characters = latin1Of(linear, noGc);
    if (isAscii(characters)) return arena.copy(characters);
  }
  const std::span<char> bytes = arena.allocateArray<char>(JS::GetDeflatedUTF8StringLength(linear));
  return {bytes.data(), JS::DeflateStringToUTF8Buffer(linear, mozilla::Span(bytes.data(), bytes.size()))};
}

Value Exporter::anyFromJs(JS::HandleValue value, Arena& arena, int depth) {
  if (value.isString()) {
    checkSize(arena, JS::GetStringLength(value.toString()), 0);
    return text(value.toString(), arena);
  }
  if (value.isNumber()) return readNumber(value.toNumber());
  if (value.isObject()) {
    const JS::RootedObject object(cx_, &value.toObject());
    return readObject(object, arena, depth);
  }
  if (value.isBoolean()) return value.toBoolean();
  if (value.isNull()) return nullptr;
  if (value.isBigInt()) return readBigInt(value.toBigInt(), arena);
  if (!value.isUndefined()) refuse("a symbol", "use a string");
  sawUndefined = true;
  return Value::fromBits(Type::Undefined);
}

Value Exporter::readNumber(double number) {
  sawUndefined = sawUndefined || std::isnan(number);
  if (integers_ == Integers::Doubles) return number;
  if (int32_t whole = 0; mozilla::NumberIsInt32(number, &whole)) return whole;
  if (integers_ == Integers::Plain && number != 0 && std::abs(number) <= static_cast<double>(kLargestNumber)) {
    if (const auto whole = static_cast<int64_t>(number); static_cast<double>(whole) == number) return whole;
  }
  return number;
}

Value Exporter::readBigInt(JS::BigInt* number, Arena& arena) {
  if (integers_ != Integers::Plain) refuse("a BigInt", "use NumberLong(String(n)) or NumberDecimal(String(n))");
  if (int64_t whole = 0; JS::BigIntFits(number, &whole)) return whole;
  const JS::RootedValue rooted(cx_, JS::BigIntValue(number));
  const auto decimal = Decimal::parse(text(check(JS::ToString(cx_, rooted)), arena));
  if (!decimal) refuse(concat("a BigInt of more than ", Decimal::kDigits, " digits"), "use String(n) or Number(n)");
  return decimal->toValue(arena);
}

// Half a surrogate pair becomes U+FFFD, so names that differ only in one are now the same.
Value Exporter::objectOf(std::span<Field> fields) {
  const auto mayBeRepaired = [](const Field& field) { return !isAscii(field.name); };
  return Value::objectOf(std::ranges::any_of(fields, mayBeRepaired) ? fields.first(dropRepeatedNames(fields)) : fields);
}

Value Exporter::readObject(JS::HandleObject object, Arena& arena, int depth) {
  if (Boxes::isBox(object)) return boxes_.unbox(object, arena);
  if (JS::GetClass(object) == plainClass_) return readFields(object, arena, depth);

  ::js::ESClass kind{};
  check(JS::GetBuiltinClass(cx_, object, &kind));
  switch (kind) {
    case ::js::ESClass::Array:
      return readElements(object, arena, depth);
    case ::js::ESClass::RegExp:
      return readRegex(object, arena);
    case ::js::ESClass::Date: {
      double millis = 0;
      check(::js::DateGetMsecSinceEpoch(cx_, object, &millis));
      if (std::isnan(millis)) refuse("an invalid Date", "test it with isNaN(date) first");
      return Value::date(static_cast<int64_t>(millis));
    }
    case ::js::ESClass::Function: {
      for (const Type bound : {Type::MinKey, Type::MaxKey}) {
        if (object == boxes_.bound(bound)) return Value::fromBits(bound);
      }
      const JS::RootedFunction function(cx_, JS_GetObjectFunction(object));
      return Value::fromBytes(Type::Code, text(check(JS_DecompileFunction(cx_, function)), arena));
    }
    // These have no fields, so their content would be lost.
    case ::js::ESClass::Set:
    case ::js::ESClass::SetIterator:
    case ::js::ESClass::MapIterator:
      refuse("a Set or an iterator", "use Array.from(...)");
    case ::js::ESClass::Map:
      refuse("a Map", "use Object.fromEntries(...)");
    case ::js::ESClass::Number:
    case ::js::ESClass::Boolean:
      refuse("a Number or Boolean object", "leave out `new`");
    default:
      return readFields(object, arena, depth);
  }
}

// Holes and repeated references take no memory in JavaScript, but they do in a copy.
void Exporter::checkSize(const Arena& arena, size_t moreBytes, int depth) const {
  if (depth >= kMaxNesting) {
    throw Error(concat("a value refers to itself, or its nesting is deeper than the limit of ", kMaxNesting));
  }
  if (arena.usedBytes() + moreBytes > copyLimit_) {
    throw Error(concat("a copy of a value would be larger than the ", copyLimit_ >> 20, " MiB that ",
                       option("Execution::memory"), " leaves it"));
  }
}

Value Exporter::readFields(JS::HandleObject object, Arena& arena, int depth) {
  JS::RootedIdVector ids(cx_);
  check(::js::GetPropertyKeys(cx_, object, JSITER_OWNONLY, &ids));
  checkSize(arena, ids.length() * sizeof(Field), depth);
  const std::span<Field> fields = arena.allocateArray<Field>(ids.length());
  JS::RootedValue value(cx_);
  for (size_t i = 0; i < fields.size(); ++i) {
    const JS::HandleId id = ids[i];
    fields[i].name = id.isInt() ? arena.copy(std::to_string(id.toInt())) : text(id.toString(), arena);
    check(JS_GetPropertyById(cx_, object, id, &value));
    fields[i].value = fromJs(value, arena, depth + 1);
  }
  return objectOf(fields);
}

Value Exporter::readElements(JS::HandleObject array, Arena& arena, int depth) {
  uint32_t length = 0;
  check(JS::GetArrayLength(cx_, array, &length));
  checkSize(arena, length * sizeof(Value), depth);
  const std::span<Value> elements = arena.allocateArray<Value>(length);
  JS::RootedValue value(cx_);
  for (uint32_t i = 0; i < length; ++i) {
    check(JS_GetElement(cx_, array, i, &value));
    elements[i] = fromJs(value, arena, depth + 1);
  }
  return Value::arrayOf(elements);
}

Value Exporter::readRegex(JS::HandleObject regex, Arena& arena) {
  const uint8_t flags = JS::GetRegExpFlags(cx_, regex).value();
  std::string options;
  for (const auto& [option, flag] : kRegexFlags) {
    if ((flags & flag) != 0) options += option;
  }
  return makeRegex(text(check(JS::GetRegExpSource(cx_, regex)), arena), options, arena);
}

}  // namespace mapfold::js
