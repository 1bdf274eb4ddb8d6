#include "value/values.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <ostream>

#include "base/codes.hpp"
#include "base/option_names.hpp"
#include "base/text.hpp"
#include "base/words.hpp"
#include "value/number/decimal.hpp"
#include "value/number/numeral.hpp"

namespace mapfold {
namespace {

/// What `copyInto` allocates.
size_t contentBytes(Value value);

size_t innerBytes(Value container) {
  size_t bytes = 0;
  if (container.isArray()) {
    for (const Value element : container.elements()) bytes += sizeof(Value) + contentBytes(element);
  } else {
    for (const Field& field : container.fields())
      bytes += sizeof(Field) + roundUpTo8(field.name.size()) + contentBytes(field.value);
  }
  return bytes;
}

[[gnu::always_inline]] inline size_t contentBytes(Value value) {
  return value.isArray() || value.isObject() ? innerBytes(value) : roundUpTo8(value.size());
}

template <class Allocate>
[[gnu::always_inline]] inline std::string_view copyBytesInto(std::string_view bytes, const Allocate& allocate) {
  char* const to = allocate(bytes.size());
  copyAny(to, bytes);
  return {to, bytes.size()};
}

template <class Allocate>
Value copyContainerInto(Value container, const Allocate& allocate);

template <class Allocate>
[[gnu::always_inline]] inline Value copyInto(Value value, const Allocate& allocate) {
  if (value.size() == 0) return value;
  if (value.isArray() || value.isObject()) return copyContainerInto(value, allocate);
  return Value::fromBytes(value.type(), copyBytesInto(value.bytes(), allocate), value.binarySubtype());
}

template <class Allocate>
Value copyContainerInto(Value container, const Allocate& allocate) {
  const size_t count = container.size();
  if (container.isArray()) {
    auto* const elements = reinterpret_cast<Value*>(allocate(count * sizeof(Value)));
    for (Value* to = elements; const Value element : container.elements()) *to++ = copyInto(element, allocate);
    return Value::arrayOf({elements, count});
  }
  auto* const fields = reinterpret_cast<Field*>(allocate(count * sizeof(Field)));
  for (Field* to = fields; const Field& field : container.fields())
    *to++ = {copyBytesInto(field.name, allocate), copyInto(field.value, allocate)};
  return Value::objectOf({fields, count});
}

}  // namespace

std::string_view typeName(Type type) {
  static constexpr std::array<std::string_view, 19> kNames = {
      "minKey", "missing", "undefined", "null", "int",  "long",      "double", "decimal",    "string", "object",
      "array",  "binData", "objectId",  "bool", "date", "timestamp", "regex",  "javascript", "maxKey"};
  return kNames.at(static_cast<size_t>(type));
}

std::ostream& operator<<(std::ostream& out, const Value& value) { return out << value.toString(); }

void Value::refuse(std::string_view wanted) const {
  throw typeError(concat("expected a value of type ", wanted, ", found ", describe(*this)));
}

void Value::refuseUnsigned() {
  throw Error("an unsigned integer is above 2^63 - 1: pass it through OwnedValue::parse");
}

void Value::refuseUndeclared(const std::string_view* name) {
  throw Error(name != nullptr
                  ? concat("it reads the field ", printable(*name), ", which is not among the paths that it declares")
                  : "it reads all of an object, but declares only paths inside that: declare the object itself");
}

int64_t Value::convertToInt() const {
  if (!isNumber()) throw notANumber(*this);
  if (const auto whole = exactInt(*this)) return *whole;
  throw typeError(concat("expected a whole number of 64 bits, found ", describe(*this)));
}

double Value::convertToDouble() const {
  if (isInteger()) return static_cast<double>(bits());
  if (type() != Type::Decimal) throw notANumber(*this);
  return Decimal::of(*this).toDouble();
}

void OwnedValue::copyContent() {
  char* next = storage_ = new char[contentBytes(*this)];
  Value::operator=(copyInto(*this, [&next](size_t size) { return std::exchange(next, next + roundUpTo8(size)); }));
}

size_t OwnedValue::heapBytes() const {
  constexpr size_t kAllocatorOverhead = 16;
  return storage_ != nullptr ? contentBytes(*this) + kAllocatorOverhead : 0;
}

bool isNaN(Value value) {
  if (value.type() == Type::Double) return std::isnan(value.asDouble());
  return value.type() == Type::Decimal && Decimal::of(value).kind == Decimal::Kind::NaN;
}

bool isFinite(Value value) {
  if (value.type() == Type::Double) return std::isfinite(value.asDouble());
  return value.isInteger() || (value.type() == Type::Decimal && Decimal::of(value).kind == Decimal::Kind::Finite);
}

std::optional<int64_t> exactInt(Value number) {
  if (number.isInteger()) return number.bits();
  if (number.type() == Type::Decimal) return Decimal::of(number).toInt();
  if (number.type() != Type::Double) return std::nullopt;
  const double real = number.asDouble();
  if (real >= -0x1p63 && real < 0x1p63 && real == std::trunc(real)) return static_cast<int64_t>(real);
  return std::nullopt;
}

Value deepCopy(Value value, Arena& arena) {
  return copyInto(value, [&arena](size_t size) { return arena.allocate(size); });
}

size_t dropRepeatedNames(std::span<Field> fields) {
  constexpr size_t kFewFields = 32;
  size_t kept = 0;
  if (fields.size() <= kFewFields) {
    for (const Field field : fields) {
      const auto earlier = std::ranges::find(fields.first(kept), field.name, &Field::name);
      if (earlier == fields.first(kept).end()) ++kept;
      *earlier = field;
    }
    return kept;
  }
  // Sorting, unlike hashing, has no input that makes it quadratic.
  std::vector<size_t> order(fields.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](size_t index) { return fields[index].name; });
  std::vector<bool> repeated(fields.size());
  for (size_t first = 0, i = 1; i < order.size(); ++i) {
    if (fields[order[i]].name != fields[order[first]].name) {
      first = i;
      continue;
    }
    fields[order[first]].value = fields[order[i]].value;
    repeated[order[i]] = true;
  }
  for (size_t i = 0; i < fields.size(); ++i) {
    if (!repeated[i]) fields[kept++] = fields[i];
  }
  return kept;
}

RegexParts regexParts(Value regex) {
  const std::string_view bytes = regex.bytes();
  const size_t end = std::min(bytes.find('\0'), bytes.size());
  return {bytes.substr(0, end), bytes.substr(std::min(end + 1, bytes.size()))};
}

Value makeRegex(std::string_view pattern, std::string_view options, Arena& arena) {
  std::string bytes = concat(pattern, '\0', options);
  if (std::ranges::count(bytes, '\0') != 1) throw Error("a regular expression cannot hold a NUL: write \\x00");
  // Letters beyond ASCII mean nothing there, and must not be torn apart.
  if (isAscii(options)) std::sort(bytes.end() - static_cast<ptrdiff_t>(options.size()), bytes.end());
  return Value::fromBytes(Type::Regex, arena.copy(bytes));
}

std::string describe(Value value) {
  if (!value.exists()) return "a missing value";
  if (value.isNull()) return "null";
  if (value.isString() && !isUtf8(value.bytes()))
    return concat("the text \"", printable(shortened(value.bytes())), '"');
  const std::string_view kind = value.isString() ? "text" : value.isNumber() ? "number" : typeName(value.type());
  return concat("the ", kind, ' ', shortened(value.toString()));
}

Error notANumber(Value value) {
  if (value.isString() && isNumberInDoubt(value)) return refusalOfDoubt(value);
  const std::string remedy = value.isString() ? ": read numbers that are stored as text with number(...), where "
                                                "try(number(...)) gives null for other text, or leave such "
                                                "documents out with " +
                                                    option("Options::query")
                             : value.isArray() ? ": step through its elements with [] after the path"
                             : value.type() == Type::Bool
                                 ? ": number(...) makes it 1 or 0, and count(...) counts the true ones"
                                 : "";
  return typeError(concat("expected a number, found ", describe(value), remedy));
}

}  // namespace mapfold
