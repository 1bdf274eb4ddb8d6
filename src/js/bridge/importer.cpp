#include "js/bridge/importer.hpp"

#include <js/Array.h>
#include <js/ArrayBuffer.h>
#include <js/BigInt.h>
#include <js/Date.h>
#include <js/RegExp.h>
#include <unicode/ustring.h>

#include <algorithm>

#include "base/text.hpp"
#include "js/bridge/latin1.hpp"
#include "value/field_finder.hpp"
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

[[gnu::noinline]] void Importer::appendGrowing(JS::Value item) { check(tape_.append(item)); }

[[gnu::always_inline]] inline Importer::ShortText Importer::ShortText::of(std::string_view text) {
  if (text.size() >= 8) return {loadBytes<uint64_t>(text.data()), loadBytes<uint64_t>(text.end() - 8), text.size()};
  uint64_t head = 0;
  for (const char c : text) head = head << 8 | static_cast<uint8_t>(c);
  return {head, 0, text.size()};
}

inline size_t Importer::ShortText::slot() const { return (((head * kSpread + tail) * kSpread) >> 32) % kShortTexts; }

[[gnu::always_inline]] inline JS::Value Importer::atOnce(Value value) const {
  if (value.type() == Type::Int32) return JS::Int32Value(static_cast<int32_t>(value.bits()));
  if (value.isString() && value.size() <= kShortText) {
    const ShortText text = ShortText::of(value.bytes());
    return shortTexts_[text.slot()] == text ? strings_[text.slot()] : tools_[kNext];
  }
  if (value.type() == Type::Double) return JS::NumberValue(JS::CanonicalizeNaN(value.asDouble()));
  if (value.isNull()) return value.type() == Type::Null ? JS::NullValue() : JS::UndefinedValue();
  const bool isNumber = value.isPlainLong() && integers_ == Integers::Plain && value.bits() >= -kLargestNumber &&
                        value.bits() <= kLargestNumber;
  return isNumber ? JS::DoubleValue(static_cast<double>(value.bits())) : tools_[kNext];
}

[[gnu::always_inline]] inline void Importer::putInLoop(Value value) {
  const JS::Value item = atOnce(value);
  item.isObject() ? putAny(value) : append(item);
}

void Importer::put(Value value) { putInLoop(value); }

JS::Value Importer::toJs(Value value) {
  if (const JS::Value known = atOnce(value); !known.isObject()) return known;
  if (!value.isObject() && !value.isArray()) return scalar(value);
  Stretch stretch(*this);
  put(value);
  return stretch.passTo(tools_[kRead], JS::UndefinedHandleValue);
}

// The tape starts with a table: a row for each document, and in it an item for each part. Most are known at once, and
// are placed column by column. The others are then put after the table, in order.
size_t Importer::passDocuments(JS::HandleValue loop, const Reads& reads, const Documents& documents, size_t start) {
  const size_t width = reads.parts().size();
  size_t rows = std::clamp<size_t>(kLongStretch / 2 / width, 1, documents.size() - start);
  const size_t items = rows * width;
  Stretch stretch(*this);
  const size_t table = tape_.length();
  check(tape_.growBy(items));
  if (parts_.size() < items) parts_.resize(items);
  for (size_t row = 0; row < rows; ++row) parts_[row * width] = documents[start + row];
  bool isComplete = true;
  for (size_t column = 0; column < width; ++column)
    isComplete = placeColumn(reads, column, rows, tape_.begin() + table) && isComplete;
  if (!isComplete) {
    rows = putSome(stretch, rows, [&](size_t row) {
      for (size_t column = 0, at = row * width; column < width; ++column, ++at) {
        if (tape_[table + at].isObject()) completeItem(table + at, parts_[at], reads.parts()[column].whole);
      }
    });
  }
  const JS::RootedValue first(cx_, count(start));
  stretch.passTo(loop, first, start + rows, items);
  return start + rows;
}

bool Importer::placeColumn(const Reads& reads, size_t column, size_t rows, JS::Value* table) {
  const Reads::Part& part = reads.parts()[column];
  const size_t width = reads.parts().size();
  const size_t end = rows * width;
  Value* const values = parts_.data() + column;
  FieldFinder finder(part.step);
  const Value* const parents = parts_.data() + part.parent;
  for (size_t at = 0; column != 0 && at < end; at += width) values[at] = finder.fieldOf(parents[at]);
  const bool whole = part.whole;
  bool isComplete = true;
  for (size_t at = 0; at < end; at += width) {
    const JS::Value item = !whole && values[at].isObject() ? JS::TrueValue() : atOnce(values[at]);
    table[at + column] = item;
    isComplete &= !item.isObject();
  }
  return isComplete;
}

/// The table gets the value's first item. If that is a function, it stays before the items that it reads too.
void Importer::completeItem(size_t place, Value value, bool whole) {
  const size_t first = tape_.length();
  // There, true stands for an object.
  if (!whole && value.type() == Type::Bool) append(tools_[kNext]);
  putAny(value);
  tape_[place].set(tape_[first]);
  if (tape_.length() == first + 1) tape_.popBack();
}

[[gnu::noinline]] void Importer::putAny(Value value) {
  if (value.isString() && value.size() > kShortText) return putText(value.bytes());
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
    for (const Value element : elements) putInLoop(element);
    return;
  }
  // A stretch at a time, so that a number takes only its 8 bytes in the array.
  const JS::RootedValue array(cx_, JS::ObjectValue(*check(JS::NewArrayObject(cx_, elements.size()))));
  for (size_t end = 0; end < elements.size();) {
    const size_t start = end;
    if ((end += fillNumbers(array, start, elements.subspan(start))) != start) continue;
    Stretch stretch(*this);
    while (end < elements.size() && !stretch.isLong()) putInLoop(elements[end++]);
    stretch.passTo(tools_[kFill], array, start, end);
  }
  append(array);
}

size_t Importer::fillNumbers(JS::HandleValue array, size_t start, std::span<const Value> elements) {
  JSObject* const buffer = &tools_[kNumbers].toObject();
  elements = elements.first(std::min(elements.size(), JS::GetArrayBufferByteLength(buffer) / sizeof(double)));
  const bool areIntegers = std::ranges::all_of(elements, [](Value each) { return each.type() == Type::Int32; });
  {
    const JS::AutoCheckCannotGC noGc;
    bool isShared = false;
    char* const to = reinterpret_cast<char*>(JS::GetArrayBufferData(buffer, &isShared, noGc));
    for (size_t i = 0; areIntegers && i < elements.size(); ++i)
      storeBytes(to + i * sizeof(int32_t), static_cast<int32_t>(elements[i].bits()));
    for (size_t i = 0; !areIntegers && i < elements.size(); ++i) {
      const JS::Value item = atOnce(elements[i]);
      if (!item.isNumber()) return 0;
      storeBytes(to + i * sizeof(double), item.toNumber());
    }
  }
  Stretch(*this).passTo(tools_[areIntegers ? kFillIntegers : kFillDoubles], array, start, start + elements.size());
  return elements.size();
}

void Importer::putObject(std::span<const Field> fields) {
  if (const JS::Value builder = builderFor(fields); builder.isObject()) {
    append(builder);
    for (const Field& field : fields) putInLoop(field.value);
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

inline bool Importer::Shape::fits(std::span<const Field> fields) const {
  if (names.size() != fields.size()) return false;
  for (size_t i = 0; i < fields.size(); ++i) {
    if (!names[i].equals(fields[i].name)) return false;
  }
  return true;
}

JS::Value Importer::builderFor(std::span<const Field> fields) {
  constexpr size_t kMostFields = 128;
  constexpr unsigned kFrequent = 32;
  if (fields.empty() || fields.size() > kMostFields) return JS::UndefinedValue();
  if (builders_[lastShape_].isObject() && shapes_[lastShape_].fits(fields)) return builders_[lastShape_];
  uint64_t hash = 0;
  for (const Field& field : fields) {
    const std::string_view name = field.name;
    const uint64_t sample = name.empty() ? 0 : name.front() + (name[name.size() / 2] << 8) + (name.back() << 16);
    hash = (hash + sample + (name.size() << 24)) * kSpread;
  }
  const size_t slot = (hash >> 40) % kShapes;
  Shape& shape = shapes_[slot];
  if (!shape.fits(fields)) {
    if (shape.uses > 0) {
      --shape.uses;
    } else {
      shape.names.clear();
      for (const Field& field : fields) shape.names.emplace_back(field.name);
      builders_[slot].setUndefined();
    }
    return JS::UndefinedValue();
  }
  lastShape_ = slot;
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
    case Type::Bool:
      return JS::BooleanValue(value.asBool());
    case Type::Int64:
      return integers_ == Integers::Plain && value.isPlainLong() ? bigInteger(value) : boxes_.box(value);
    case Type::Decimal:
      return integers_ == Integers::Plain && Decimal::of(value).isLargeInteger() ? bigInteger(value)
                                                                                 : boxes_.box(value);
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

JS::Value Importer::bigInteger(Value value) {
  if (value.type() == Type::Decimal) {
    const std::string digits = Decimal::of(value).toString();
    return JS::BigIntValue(check(JS::SimpleStringToBigInt(cx_, mozilla::Span(digits.data(), digits.size()), 10)));
  }
  return JS::BigIntValue(check(JS::NumberToBigInt(cx_, value.bits())));
}

JSString* Importer::stringFor(std::string_view text) {
  if (text.size() > kShortText) return newString(text);
  const ShortText key = ShortText::of(text);
  const size_t slot = key.slot();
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
