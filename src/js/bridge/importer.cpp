#include "js/bridge/importer.hpp"

#include <js/Array.h>
#include <js/BigInt.h>
#include <js/Date.h>
#include <js/RegExp.h>
#include <unicode/ustring.h>

#include <algorithm>

#include "base/text.hpp"
#include "value/number/decimal.hpp"
#include "value/strictness.hpp"
#include "value/values.hpp"

namespace mapfold::js {
namespace {

constexpr uint64_t kSpread = 0x9e3779b97f4a7c15;

/// JavaScript would move such fields to the front, or the object is a DBRef.
bool needsDressing(std::span<const Field> fields) {
  return fields.size() > 1 && (fields[0].name == "$ref" || std::ranges::any_of(fields.subspan(1), [](const Field& f) {
                                 return !f.name.empty() && isDigit(f.name[0]);
                               }));
}

JS::Value count(size_t number) { return JS::NumberValue(static_cast<uint32_t>(number)); }

/// The most ASCII that a string holds with no malloc.
constexpr size_t kInCell = 24;

/// A key is often the only text of a call, and is seldom looked at. Two cells and their join are cheaper than a malloc.
JSString* newJoined(JSContext* cx, std::string_view ascii) {
  const size_t head = ascii.size() <= 2 * kInCell ? kInCell : ascii.size();
  const JS::RootedString first(cx, check(JS_NewStringCopyN(cx, ascii.data(), head)));
  if (head == ascii.size()) return first;
  const JS::RootedString second(cx, check(JS_NewStringCopyN(cx, ascii.data() + head, ascii.size() - head)));
  return check(JS_ConcatStrings(cx, first, second));
}

}  // namespace

JS::Value Importer::Stretch::passTo(JS::HandleValue reader, JS::HandleValue first, size_t second, size_t third) {
  JSContext* cx = importer_.cx_;
  if (const std::string_view texts = importer_.texts_.view().substr(importer_.textsStart_); !texts.empty()) {
    importer_.append(JS::StringValue(newJoined(cx, texts)));
  }
  const auto& tape = importer_.tape_;
  const auto items = JS::HandleValueArray::fromMarkedLocation(tape.length() - start_, tape.begin() + start_);
  JS::RootedValueArray<4> arguments(cx);
  arguments[0].setObject(*check(JS::NewArrayObject(cx, items)));
  arguments[1].set(first);
  arguments[2].set(count(second));
  arguments[3].set(count(third));
  clear();
  JS::RootedValue result(cx);
  check(JS::Call(cx, JS::UndefinedHandleValue, reader, arguments, &result));
  return result;
}

Importer::Importer(JSContext* context, Boxes& boxes, Integers integers)
    : cx_(context),
      boxes_(boxes),
      integers_(integers),
      tape_(context),
      tools_(context),
      builders_(context),
      strings_(context) {
  check(tools_.resize(kTools) && builders_.resize(kShapes) && strings_.resize(kShortTexts));
}

void Importer::connect(JS::HandleObject native) {
  JS::RootedValue value(cx_);
  check(JS_GetProperty(cx_, native, "importTools", &value));
  const JS::RootedObject tools(cx_, &value.toObject());
  for (uint32_t tool = 0; tool < kTools; ++tool) check(JS_GetElement(cx_, tools, tool, tools_[tool]));
}

JS::Value Importer::toJs(Value value) {
  if (!value.isObject() && !value.isArray()) return scalar(value);
  Stretch stretch(*this);
  put(value);
  return stretch.passTo(tools_[kRead], JS::UndefinedHandleValue);
}

[[gnu::flatten]] void Importer::putParts(Value value, const Reads& reads) {
  if (reads.whole) return put(value);
  append(JS::BooleanValue(value.isObject()));
  if (!value.isObject()) return put(value);
  for (const Reads& field : reads.fields) {
    const Value part = field.step.fieldOf(value);
    field.whole ? put(part) : putParts(part, field);
  }
}

[[gnu::noinline]] void Importer::putAny(Value value) {
  if (value.isString()) return putText(value.bytes());
  if (value.isObject()) return putObject(value.fields());
  if (value.isArray()) return putArray(value.elements());
  // These are functions, which the reader would call.
  if (value.type() == Type::MinKey || value.type() == Type::MaxKey) append(tools_[kNext]);
  append(scalar(value));
}

// A string of its own that is too long for its cell costs a malloc and a free. A part of another costs neither,
// though it keeps the other alive.
void Importer::putText(std::string_view text) {
  constexpr size_t kLong = 1024;
  if (text.size() <= kInCell || text.size() > kLong || !isAscii(text)) {
    return append(JS::StringValue(newString(text)));
  }
  append(tools_[kReadText]);
  append(count(texts_.size() - textsStart_));
  texts_.append(text);
  append(count(texts_.size() - textsStart_));
  textBytes_ += text.size();
}

void Importer::putArray(std::span<const Value> elements) {
  constexpr size_t kShort = 256;
  if (elements.size() <= kShort) {
    append(tools_[kReadArray]);
    append(count(elements.size()));
    for (const Value element : elements) put(element);
    return;
  }
  // A stretch at a time, so that a number takes only its 8 bytes in the array.
  const JS::RootedValue array(cx_, JS::ObjectValue(*check(JS::NewArrayObject(cx_, elements.size()))));
  for (size_t end = 0; end < elements.size();) {
    Stretch stretch(*this);
    const size_t start = end;
    while (end < elements.size() && !stretch.isLong()) put(elements[end++]);
    stretch.passTo(tools_[kFill], array, start, end);
  }
  append(array);
}

void Importer::putObject(std::span<const Field> fields) {
  if (const JS::Value builder = builderFor(fields); builder.isObject()) {
    append(builder);
    for (const Field& field : fields) put(field.value);
    return;
  }
  append(tools_[kReadObject]);
  append(JS::BooleanValue(needsDressing(fields)));
  append(count(fields.size()));
  for (const Field& field : fields) {
    append(JS::StringValue(stringFor(field.name)));
    put(field.value);
  }
}

JS::Value Importer::builderFor(std::span<const Field> fields) {
  constexpr size_t kMostFields = 128;
  constexpr unsigned kFrequent = 32;
  if (fields.empty() || fields.size() > kMostFields) return JS::UndefinedValue();
  uint64_t hash = 0;
  for (const Field& field : fields) {
    const std::string_view name = field.name;
    const uint64_t sample = name.empty() ? 0 : name.front() + (name[name.size() / 2] << 8) + (name.back() << 16);
    hash = (hash + sample + (name.size() << 24)) * kSpread;
  }
  const size_t slot = (hash >> 40) % kShapes;
  Shape& shape = shapes_[slot];
  if (!std::ranges::equal(shape.names, fields, &KnownText::equals, {}, &Field::name)) {
    if (shape.uses > 0) {
      --shape.uses;
    } else {
      shape.names.clear();
      for (const Field& field : fields) shape.names.emplace_back(field.name);
      builders_[slot].setUndefined();
    }
    return JS::UndefinedValue();
  }
  if (shape.uses < kFrequent) {
    ++shape.uses;
  } else if (builders_[slot].isUndefined() && compilesLeft_ > 0) {
    --compilesLeft_;
    std::vector<Value> names;
    names.reserve(fields.size());
    for (const Field& field : fields) names.emplace_back(field.name);
    JS::RootedValueArray<2> arguments(cx_);
    arguments[0].set(toJs(Value::arrayOf(names)));
    arguments[1].setBoolean(needsDressing(fields));
    check(JS::Call(cx_, JS::UndefinedHandleValue, tools_[kCompileShape], arguments, builders_[slot]));
  }
  return builders_[slot];
}

JS::Value Importer::scalar(Value value) {
  switch (value.type()) {
    case Type::Missing:
    case Type::Undefined:
      return JS::UndefinedValue();
    case Type::Null:
      return JS::NullValue();
    case Type::Bool:
      return JS::BooleanValue(value.asBool());
    case Type::Int32:
      return JS::Int32Value(static_cast<int32_t>(value.bits()));
    case Type::Int64:
      return integers_ == Integers::Plain && value.isPlainLong() ? plainInteger(value) : boxes_.box(value);
    case Type::Decimal:
      return integers_ == Integers::Plain && Decimal::of(value).isLargeInteger() ? plainInteger(value)
                                                                                 : boxes_.box(value);
    case Type::Double:
      return JS::NumberValue(JS::CanonicalizeNaN(value.asDouble()));
    case Type::String:
      return JS::StringValue(stringFor(value.bytes()));
    case Type::Regex:
      return newRegex(value);
    case Type::MinKey:
    case Type::MaxKey:
      return JS::ObjectValue(*boxes_.bound(value.type()));
    case Type::Date: {
      const JS::ClippedTime time = JS::TimeClip(static_cast<double>(wholeMillis(value, "JavaScript")));
      return time.isValid() ? JS::ObjectValue(*check(JS::NewDateObject(cx_, time))) : boxes_.box(value);
    }
    default:
      return boxes_.box(value);
  }
}

JS::Value Importer::plainInteger(Value value) {
  if (value.type() == Type::Decimal) {
    const std::string digits = Decimal::of(value).toString();
    return JS::BigIntValue(check(JS::SimpleStringToBigInt(cx_, mozilla::Span(digits.data(), digits.size()), 10)));
  }
  const int64_t number = value.bits();
  if (number >= -kLargestNumber && number <= kLargestNumber) return JS::DoubleValue(static_cast<double>(number));
  return JS::BigIntValue(check(JS::NumberToBigInt(cx_, number)));
}

JSString* Importer::stringFor(std::string_view text) {
  if (text.size() > kShortText) return newString(text);
  ShortText key{.size = text.size()};
  if (text.size() >= 8) {
    key.head = loadBytes<uint64_t>(text.data());
    key.tail = loadBytes<uint64_t>(text.data() + text.size() - 8);
  } else {
    for (const char c : text) key.head = key.head << 8 | static_cast<uint8_t>(c);
  }
  const size_t slot = (((key.head * kSpread + key.tail) * kSpread) >> 32) % kShortTexts;
  if (shortTexts_[slot] != key) {
    strings_[slot].setString(newString(text));
    shortTexts_[slot] = key;
  }
  return strings_[slot].toString();
}

[[gnu::noinline]] JSString* Importer::newString(std::string_view text) {
  textBytes_ += text.size();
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

// One that JavaScript cannot read stays in a box, so that it fails only the job that uses it.
JS::Value Importer::newRegex(Value regex) {
  const auto [pattern, options] = regexParts(regex);
  uint8_t flags = 0;
  for (const char option : options) {
    const auto* known = std::ranges::find(kRegexFlags, option, &std::pair<char, uint8_t>::first);
    if (known == kRegexFlags.end()) return boxes_.box(regex);
    flags |= known->second;
  }
  JSString* source = newString(pattern);
  const size_t length = JS::GetStringLength(source);
  const JS::UniqueTwoByteChars characters = check(JS_CopyStringCharsZ(cx_, source));
  if (JSObject* object = JS::NewUCRegExpObject(cx_, characters.get(), length, flags)) return JS::ObjectValue(*object);
  check(JS_IsExceptionPending(cx_));
  JS_ClearPendingException(cx_);
  return boxes_.box(regex);
}

}  // namespace mapfold::js
