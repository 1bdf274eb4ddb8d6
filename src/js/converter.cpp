#include "js/converter.hpp"

#include <js/Conversions.h>
#include <js/Date.h>
#include <js/Object.h>
#include <js/RegExp.h>
#include <jsfriendapi.h>
#include <unicode/ustring.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "value/limits.hpp"
#include "value/values.hpp"

namespace mapfold::js {
namespace {

enum BoxSlot { kType, kHighOrSubtype, kLowOrBytes, kBoxSlots };
constexpr JSClass kBoxClass = {"Bson", JSCLASS_HAS_RESERVED_SLOTS(kBoxSlots), nullptr, nullptr, nullptr, nullptr};

constexpr std::array<std::pair<char, uint8_t>, 4> kRegexFlags = {{{'i', JS::RegExpFlag::IgnoreCase},
                                                                  {'m', JS::RegExpFlag::Multiline},
                                                                  {'s', JS::RegExpFlag::DotAll},
                                                                  {'u', JS::RegExpFlag::Unicode}}};

bool isAscii(std::string_view text) {
  unsigned char all = 0;
  for (const char c : text) all |= static_cast<unsigned char>(c);
  return all < 0x80;
}

std::string_view latin1Of(JSLinearString* string, const JS::AutoCheckCannotGC& noGc) {
  return {reinterpret_cast<const char*>(JS::GetLatin1LinearStringChars(noGc, string)),
          JS::GetLinearStringLength(string)};
}

Type boxedType(JSObject* box) { return static_cast<Type>(JS::GetReservedSlot(box, kType).toInt32()); }

int64_t boxedBits(JSObject* box) {
  const auto half = [box](BoxSlot slot) { return static_cast<uint32_t>(JS::GetReservedSlot(box, slot).toInt32()); };
  return static_cast<int64_t>(uint64_t{half(kHighOrSubtype)} << 32 | half(kLowOrBytes));
}

/// JavaScript would move such fields to the front, or the object is a DBRef.
bool needsDressing(std::span<const Field> fields) {
  return fields.size() > 1 && (fields[0].name == "$ref" || std::ranges::any_of(fields.subspan(1), [](const Field& f) {
                                 return !f.name.empty() && isDigit(f.name[0]);
                               }));
}

[[noreturn]] void refuse(std::string_view what, std::string_view remedy) {
  throw Error(concat(what, " cannot be stored: ", remedy));
}

}  // namespace

Converter::Converter(JSContext* context, size_t copyLimit)
    : cx_(context),
      copyLimit_(copyLimit),
      plainClass_(JS::GetClass(check(JS_NewPlainObject(context)))),
      prototypes_(context),
      builders_(context),
      makeBuilder_(context),
      dress_(context) {
  check(builders_.resize(kShapes));
}

void Converter::connect(JS::HandleObject native) {
  JS::RootedValue value(cx_);
  check(JS_GetProperty(cx_, native, "prototypes", &value));
  const JS::RootedObject byName(cx_, &value.toObject());
  for (int type = 0; type <= static_cast<int>(Type::MaxKey); ++type) {
    check(JS_GetProperty(cx_, byName, std::string(typeName(static_cast<Type>(type))).c_str(), &value));
    check(prototypes_.append(value));
  }
  check(JS_GetProperty(cx_, native, "builder", &makeBuilder_));
  check(JS_GetProperty(cx_, native, "dress", &dress_));
}

JS::Value Converter::anyToJs(Value value) {
  switch (value.type()) {
    case Type::Missing:
    case Type::Undefined:
      return JS::UndefinedValue();
    case Type::Null:
      return JS::NullValue();
    case Type::Bool:
      return JS::BooleanValue(value.asBool());
    case Type::Double:
      return JS::NumberValue(JS::CanonicalizeNaN(value.asDouble()));
    case Type::String:
      return JS::StringValue(newString(value.bytes()));
    case Type::Object:
      return newObject(value.fields());
    case Type::Array:
      return newArray(value.elements());
    case Type::Regex:
      return newRegex(value);
    case Type::MinKey:
    case Type::MaxKey:
      return prototypes_[static_cast<size_t>(value.type())];
    case Type::Date: {
      const JS::ClippedTime time = JS::TimeClip(static_cast<double>(value.bits()));
      return time.isValid() ? JS::ObjectValue(*check(JS::NewDateObject(cx_, time))) : box(value);
    }
    default:
      return box(value);
  }
}

JS::Value Converter::box(Value value) {
  const JS::RootedObject prototype(cx_, &prototypes_[static_cast<size_t>(value.type())].toObject());
  const JS::RootedObject box(cx_, check(JS_NewObjectWithGivenProto(cx_, &kBoxClass, prototype)));
  JS::SetReservedSlot(box, kType, JS::Int32Value(static_cast<int>(value.type())));
  if (holdsBytes(value.type())) {
    JSString* bytes = check(JS_NewStringCopyN(cx_, value.bytes().data(), value.size()));
    JS::SetReservedSlot(box, kLowOrBytes, JS::StringValue(bytes));
    JS::SetReservedSlot(box, kHighOrSubtype, JS::Int32Value(value.binarySubtype()));
  } else {
    JS::SetReservedSlot(box, kLowOrBytes, JS::Int32Value(static_cast<int32_t>(value.bits())));
    JS::SetReservedSlot(box, kHighOrSubtype, JS::Int32Value(static_cast<int32_t>(value.bits() >> 32)));
  }
  return JS::ObjectValue(*box);
}

bool Converter::boxedNumber(JSContext* /*context*/, unsigned count, JS::Value* stack) {
  const JS::CallArgs call = JS::CallArgsFromVp(count, stack);
  JSObject* box = call.thisv().isObject() ? &call.thisv().toObject() : nullptr;
  const bool isInteger = box != nullptr && JS::GetClass(box) == &kBoxClass && !holdsBytes(boxedType(box));
  call.rval().setNumber(isInteger ? static_cast<double>(boxedBits(box)) : JS::GenericNaN());
  return true;
}

JSString* Converter::newString(std::string_view text) {
  if (isAscii(text)) return check(JS_NewStringCopyN(cx_, text.data(), text.size()));
  if (text.size() > JS::MaxStringLength) throw Error("a text is too long for JavaScript");
  // ICU decodes several times faster than SpiderMonkey does.
  if (wide_.size() < text.size()) wide_.resize(text.size());
  const auto size = static_cast<int32_t>(text.size());
  int32_t length = 0;
  UErrorCode status = U_ZERO_ERROR;
  u_strFromUTF8(wide_.data(), size, &length, text.data(), size, &status);
  if (U_FAILURE(status)) throw Error(concat("the text ", printable(shortened(text)), " is not UTF-8"));
  return check(JS_NewUCStringCopyN(cx_, wide_.data(), length));
}

JS::Value Converter::newArray(std::span<const Value> elements) {
  // Each minor collection walks a rooted vector, so a long one is only for values that allocate nothing.
  constexpr size_t kShort = 1024;
  const auto isPlainNumber = [](Value value) { return value.type() == Type::Int32 || value.type() == Type::Double; };
  if (elements.size() <= kShort || std::ranges::all_of(elements, isPlainNumber)) {
    JS::RootedValueVector values(cx_);
    check(values.reserve(elements.size()));
    for (const Value element : elements) values.infallibleAppend(toJs(element));
    return JS::ObjectValue(*check(JS::NewArrayObject(cx_, values)));
  }
  const JS::RootedObject array(cx_, check(JS::NewArrayObject(cx_, elements.size())));
  JS::RootedValue element(cx_);
  for (size_t i = 0; i < elements.size(); ++i) {
    element = toJs(elements[i]);
    check(JS_DefineElement(cx_, array, i, element, JSPROP_ENUMERATE));
  }
  return JS::ObjectValue(*array);
}

JS::Value Converter::namesOf(std::span<const Field> fields) {
  std::vector<Value> names;
  names.reserve(fields.size());
  for (const Field& field : fields) names.emplace_back(field.name);
  return newArray(names);
}

JS::Value Converter::builderFor(std::span<const Field> fields) {
  constexpr size_t kMostFields = 128;
  constexpr unsigned kFrequent = 32;
  if (fields.empty() || fields.size() > kMostFields) return JS::UndefinedValue();
  uint64_t hash = 0;
  for (const Field& field : fields) {
    const std::string_view name = field.name;
    const uint64_t sample = name.empty() ? 0 : name.front() + (name[name.size() / 2] << 8) + (name.back() << 16);
    hash = (hash + sample + (name.size() << 24)) * 0x9e3779b97f4a7c15;
  }
  const size_t slot = (hash >> 40) % kShapes;
  Shape& shape = shapes_[slot];
  if (!std::ranges::equal(shape.names, fields, {}, {}, &Field::name)) {
    if (shape.uses > 0) {
      --shape.uses;
    } else {
      shape.names.resize(fields.size());
      for (size_t i = 0; i < fields.size(); ++i) shape.names[i] = fields[i].name;
      builders_[slot].setUndefined();
    }
    return JS::UndefinedValue();
  }
  if (shape.uses < kFrequent) {
    ++shape.uses;
  } else if (builders_[slot].isUndefined() && compilesLeft_ > 0) {
    --compilesLeft_;
    JS::RootedValueArray<2> arguments(cx_);
    arguments[0].set(namesOf(fields));
    arguments[1].setBoolean(needsDressing(fields));
    check(JS::Call(cx_, JS::UndefinedHandleValue, makeBuilder_, arguments, builders_[slot]));
  }
  return builders_[slot];
}

JS::Value Converter::newObject(std::span<const Field> fields) {
  JS::RootedValue value(cx_, builderFor(fields));
  if (value.isObject()) {
    JS::RootedValueVector values(cx_);
    check(values.reserve(fields.size()));
    for (const Field& field : fields) values.infallibleAppend(toJs(field.value));
    check(JS::Call(cx_, JS::UndefinedHandleValue, value, values, &value));
    return value;
  }
  const JS::RootedObject object(cx_, check(JS_NewPlainObject(cx_)));
  JS::RootedString name(cx_);
  JS::RootedId id(cx_);
  for (const Field& field : fields) {
    name = newString(field.name);
    check(JS_StringToId(cx_, name, &id));
    value = toJs(field.value);
    check(JS_DefinePropertyById(cx_, object, id, value, JSPROP_ENUMERATE));
  }
  if (!needsDressing(fields)) return JS::ObjectValue(*object);
  JS::RootedValueArray<2> arguments(cx_);
  arguments[0].setObject(*object);
  arguments[1].set(namesOf(fields));
  check(JS::Call(cx_, JS::UndefinedHandleValue, dress_, arguments, &value));
  return value;
}

// One that JavaScript cannot read stays in a box, so that it fails only the job that uses it.
JS::Value Converter::newRegex(Value regex) {
  const auto [pattern, options] = regexParts(regex);
  uint8_t flags = 0;
  for (const char option : options) {
    const auto* known = std::ranges::find(kRegexFlags, option, &std::pair<char, uint8_t>::first);
    if (known == kRegexFlags.end()) return box(regex);
    flags |= known->second;
  }
  JSString* source = newString(pattern);
  const size_t length = JS::GetStringLength(source);
  const JS::UniqueTwoByteChars characters = check(JS_CopyStringCharsZ(cx_, source));
  if (JSObject* object = JS::NewUCRegExpObject(cx_, characters.get(), length, flags)) return JS::ObjectValue(*object);
  check(JS_IsExceptionPending(cx_));
  JS_ClearPendingException(cx_);
  return box(regex);
}

std::string_view Converter::text(JSString* string, Arena& arena) {
  JSLinearString* linear = check(JS::StringToLinearString(cx_, string));
  if (JS::LinearStringHasLatin1Chars(linear)) {
    const JS::AutoCheckCannotGC noGc;
    const std::string_view characters = latin1Of(linear, noGc);
    if (isAscii(characters)) return arena.copy(characters);
  }
  const std::span<char> bytes = arena.allocateArray<char>(JS::GetDeflatedUTF8StringLength(linear));
  return {bytes.data(), JS::DeflateStringToUTF8Buffer(linear, mozilla::Span(bytes.data(), bytes.size()))};
}

Value Converter::anyFromJs(JS::HandleValue value, Arena& arena, int depth) {
  if (value.isString()) {
    checkSize(arena, JS::GetStringLength(value.toString()), 0);
    return text(value.toString(), arena);
  }
  if (value.isDouble()) {
    int32_t whole = 0;
    return mozilla::NumberIsInt32(value.toDouble(), &whole) ? Value(whole) : Value(value.toDouble());
  }
  if (value.isObject()) {
    const JS::RootedObject object(cx_, &value.toObject());
    return readObject(object, arena, depth);
  }
  if (value.isBoolean()) return value.toBoolean();
  if (value.isNull()) return nullptr;
  if (value.isUndefined()) return Value::fromBits(Type::Undefined);
  if (value.isBigInt()) refuse("a BigInt", "use NumberLong(String(n)) or NumberDecimal(String(n))");
  refuse("a symbol", "use a string");
}

Value Converter::readObject(JS::HandleObject object, Arena& arena, int depth) {
  const JSClass* type = JS::GetClass(object);
  if (type == &kBoxClass) return unbox(object, arena);
  if (type == plainClass_) return readFields(object, arena, depth);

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
        if (object == &prototypes_[static_cast<size_t>(bound)].toObject()) return Value::fromBits(bound);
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
void Converter::checkSize(const Arena& arena, size_t moreBytes, int depth) const {
  if (depth >= kMaxNesting) {
    throw Error(concat("a value refers to itself, or its nesting is deeper than the limit of ", kMaxNesting));
  }
  if (arena.usedBytes() + moreBytes > copyLimit_) {
    throw Error(
        concat("a copy of a value would be larger than the ", copyLimit_ >> 20, " MiB that --memory leaves it"));
  }
}

Value Converter::readFields(JS::HandleObject object, Arena& arena, int depth) {
  JS::RootedIdVector ids(cx_);
  check(::js::GetPropertyKeys(cx_, object, JSITER_OWNONLY, &ids));
  checkSize(arena, ids.length() * sizeof(Field), depth);
  const std::span<Field> fields = arena.allocateArray<Field>(ids.length());
  JS::RootedValue value(cx_);
  bool repaired = false;
  for (size_t i = 0; i < fields.size(); ++i) {
    const JS::HandleId id = ids[i];
    fields[i].name = id.isInt() ? arena.copy(std::to_string(id.toInt())) : text(id.toString(), arena);
    repaired |= !id.isInt() && !JS::StringHasLatin1Chars(id.toString());
    check(JS_GetPropertyById(cx_, object, id, &value));
    fields[i].value = fromJs(value, arena, depth + 1);
  }
  // Names that differ only in half a surrogate pair are now one.
  return Value::objectOf(repaired ? fields.first(dropRepeatedNames(fields)) : fields);
}

Value Converter::readElements(JS::HandleObject array, Arena& arena, int depth) {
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

Value Converter::readRegex(JS::HandleObject regex, Arena& arena) {
  const uint8_t flags = JS::GetRegExpFlags(cx_, regex).value();
  std::string options;
  for (const auto& [option, flag] : kRegexFlags) {
    if ((flags & flag) != 0) options += option;
  }
  return makeRegex(text(check(JS::GetRegExpSource(cx_, regex)), arena), options, arena);
}

Value Converter::unbox(JSObject* box, Arena& arena) {
  const Type type = boxedType(box);
  if (!holdsBytes(type)) return Value::fromBits(type, boxedBits(box));
  const auto subtype = static_cast<uint8_t>(JS::GetReservedSlot(box, kHighOrSubtype).toInt32());
  JSLinearString* bytes = check(JS::StringToLinearString(cx_, JS::GetReservedSlot(box, kLowOrBytes).toString()));
  const JS::AutoCheckCannotGC noGc;
  return Value::fromBytes(type, arena.copy(latin1Of(bytes, noGc)), subtype);
}

}  // namespace mapfold::js
