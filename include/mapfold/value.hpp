#pragma once

#include <compare>
#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <iosfwd>
#include <limits>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "mapfold/detail/convertible.hpp"
#include "mapfold/error.hpp"

namespace mapfold {

/// BSON's types, in BSON order. `Missing` is what a lookup gives when it finds nothing.
enum class Type : uint8_t {
  MinKey,
  Missing,
  Undefined,
  Null,
  Int32,
  Int64,
  Double,
  Decimal,
  String,
  Object,
  Array,
  Binary,
  ObjectId,
  Bool,
  Date,
  Timestamp,
  Regex,
  Code,
  MaxKey,
};

/// MongoDB's name for the type, as `$type` takes it: "int", "objectId", "binData".
std::string_view typeName(Type type);

struct Field;
class OwnedValue;

namespace detail {
/// As `==`, which a large unit may leave as a call even where one text is a literal.
[[gnu::always_inline]] inline bool sameText(std::string_view text, std::string_view known) {
  return text.size() == known.size() &&
         (known.empty() || __builtin_memcmp(text.data(), known.data(), known.size()) == 0);
}
}  // namespace detail

/// A view of one value. Like `std::string_view` it is small, is passed by value and owns nothing: a value of a
/// document lives until the functor returns. Copy it to an `OwnedValue` to keep it.
///
/// An `as...` accessor throws `Error` unless the value is of that type. Nothing is coerced.
class Value {
 public:
  Value() = default;
  Value(std::nullptr_t) : meta_(static_cast<uint64_t>(Type::Null)) {}
  template <std::same_as<bool> B>
  Value(B truth) : Value(Type::Bool, truth ? 1 : 0) {}
  template <std::integral I>
  requires(!std::same_as<I, bool> && !std::same_as<I, char>) Value(I number)
      : Value(std::in_range<int32_t>(number) ? Type::Int32 : Type::Int64, static_cast<int64_t>(number)) {
    if (!std::in_range<int64_t>(number)) refuseUnsigned();
    if (!std::in_range<int32_t>(number)) meta_ |= kPlainLong;
  }
  Value(double number) : Value(Type::Double, __builtin_bit_cast(int64_t, number)) {}
  Value(std::string_view text) : Value(Type::String, text.data(), text.size()) {}
  Value(const std::string& text) : Value(std::string_view(text)) {}
  Value(const char* text) : Value(std::string_view(text)) {}
  /// A view of a temporary would dangle. Keep it in an `OwnedValue` or, to pass it on, write `view(temporary)`.
  template <class Owner>
  requires(std::same_as<Owner, OwnedValue> || std::same_as<Owner, std::string>) Value(const Owner&& temporary)
  = delete;
  template <std::same_as<OwnedValue> Owned>
  Value& operator=(const Owned&& temporary) = delete;

  /// A value whose content is 64 bits, or none: see `bits`.
  static Value fromBits(Type type, int64_t bits = 0) { return {type, bits}; }
  /// A value whose content is bytes: see `bytes`.
  static Value fromBytes(Type type, std::string_view bytes, uint8_t subtype = 0) {
    Value value(type, bytes.data(), bytes.size());
    value.meta_ |= uint64_t{subtype} << 8;
    return value;
  }
  /// See `dateNanos`.
  static Value date(int64_t millisSince1970, uint32_t nanos = 0) {
    Value value(Type::Date, millisSince1970);
    value.meta_ |= uint64_t{nanos % 1'000'000} << 8;
    return value;
  }
  static Value arrayOf(std::span<const Value> elements) { return {Type::Array, elements.data(), elements.size()}; }
  /// The names must differ from each other.
  static Value objectOf(std::span<const Field> fields);
  /// Of a temporary list, these two make a copy.
  template <std::same_as<Value> T>
  static OwnedValue arrayOf(std::vector<T>&& elements);
  template <std::same_as<Field> T>
  static OwnedValue objectOf(std::vector<T>&& fields);

  Type type() const { return static_cast<Type>(meta_ & 0xff); }
  bool exists() const { return type() != Type::Missing; }
  /// Null, undefined or missing.
  bool isNull() const { return type() >= Type::Missing && type() <= Type::Null; }
  bool isInteger() const { return type() == Type::Int32 || type() == Type::Int64; }
  bool isNumber() const { return type() >= Type::Int32 && type() <= Type::Decimal; }
  bool isString() const { return type() == Type::String; }
  bool isObject() const { return type() == Type::Object; }
  bool isArray() const { return type() == Type::Array; }
  /// A long only by its size, as plain JSON gives it: no `$numberLong` or BSON type asked for one.
  bool isPlainLong() const { return (meta_ & 0xffff) == (kPlainLong | static_cast<uint64_t>(Type::Int64)); }

  bool asBool() const { return expect(Type::Bool).bits() != 0; }
  /// Any number that is whole and fits.
  int64_t asInt() const { return isInteger() ? bits() : copy().convertToInt(); }
  /// The double nearest to any number.
  double asDouble() const {
    return type() == Type::Double ? __builtin_bit_cast(double, bits()) : copy().convertToDouble();
  }
  std::string_view asString() const { return expect(Type::String).bytes(); }
  /// Milliseconds since 1970, UTC.
  int64_t asDate() const { return expect(Type::Date).bits(); }
  /// The nanoseconds past a date's millisecond. They count in comparisons and sorts, but not in keys or in output.
  uint32_t dateNanos() const { return type() == Type::Date ? static_cast<uint32_t>((meta_ % kPartial) >> 8) : 0; }
  /// Any type that nlohmann's `from_json` can make, by its rules. It needs <mapfold/json.hpp>.
  template <class T>
  T as() const {
    return detail::JsonConversion<T>::fromValue(*this);
  }

  /// Empty for null and missing values, so that an optional list needs no test. Other types throw.
  [[gnu::always_inline]] std::span<const Value> elements() const {
    if (isNull()) return {};
    return {static_cast<const Value*>(expect(Type::Array).pointer()), count()};
  }
  /// In document order, with unique names. Empty for null and missing values; other types throw.
  std::span<const Field> fields() const;
  /// Elements of an array, fields of an object, bytes of a string.
  size_t size() const {
    if (isPartial()) refuseUndeclared(nullptr);
    return count();
  }

  /// The field of that name. Missing if there is none, or if this is no object.
  Value operator[](std::string_view name) const;
  /// The element at that index. Missing if there is none, or if this is no array.
  template <std::integral I>
  Value operator[](I index) const {
    return isArray() && static_cast<size_t>(index) < count() ? elements()[static_cast<size_t>(index)] : Value();
  }
  /// Follows names and indexes with dots between them: "user.login", "items.0".
  Value at(std::string_view path) const;

  /// The content of an integer, double, bool, date or timestamp (seconds in the upper half). Unchecked.
  int64_t bits() const { return static_cast<int64_t>(payload_); }
  /// The content of a string, code, binary, ObjectId (12 bytes), decimal (BSON's 16 bytes) or regex (pattern, NUL,
  /// options). Unchecked.
  std::string_view bytes() const { return {static_cast<const char*>(pointer()), count()}; }
  uint8_t binarySubtype() const { return static_cast<uint8_t>(meta_ >> 8); }

  /// Compact relaxed Extended JSON.
  std::string toString() const;

  /// BSON order. Numbers compare exactly, whatever their types.
  friend std::weak_ordering operator<=>(const Value& left, const Value& right);
  friend bool operator==(const Value& left, const Value& right);
  template <std::same_as<std::string> Text>
  friend bool operator==(const Value& left, const Text& right) {
    return left == Value(right);
  }
  friend std::ostream& operator<<(std::ostream& out, const Value& value);

 private:
  friend struct PartialObjects;

  static constexpr uint64_t kPlainLong = 1 << 8;
  static constexpr uint64_t kPartial = 1 << 28;
  static constexpr int kSizeShift = 29;

  Value(Type type, int64_t bits) : payload_(static_cast<uint64_t>(bits)), meta_(static_cast<uint64_t>(type)) {}
  Value(Type type, const void* data, size_t size)
      : payload_(reinterpret_cast<uintptr_t>(data)), meta_(static_cast<uint64_t>(type) | size << kSizeShift) {}

  bool isPartial() const { return (meta_ & kPartial) != 0; }
  std::span<const Field> heldFields() const;
  size_t count() const { return meta_ >> kSizeShift; }
  const void* pointer() const { return reinterpret_cast<const void*>(payload_); }  // NOLINT(performance-no-int-to-ptr)
  /// For a rare call, which would otherwise take this value's address, and so keep it out of registers.
  Value copy() const { return *this; }
  [[gnu::always_inline]] Value expect(Type wanted) const {
    if (type() != wanted) copy().refuse(typeName(wanted));
    return *this;
  }
  [[noreturn]] void refuse(std::string_view wanted) const;
  [[noreturn]] static void refuseUnsigned();
  [[noreturn]] static void refuseUndeclared(const std::string_view* name);
  int64_t convertToInt() const;
  double convertToDouble() const;

  uint64_t payload_ = 0;
  uint64_t meta_ = static_cast<uint64_t>(Type::Missing);  // size, subtype and type: one store when a document is read
};

/// A view, as `Value` is. To gather fields, use an `ObjectBuilder`.
struct Field {
  Field() = default;
  Field(std::string_view text, Value content) : name(text), value(content) {}
  /// The name would dangle.
  template <std::same_as<std::string> Text>
  Field(const Text&& temporary, Value content) = delete;

  std::string_view name;
  Value value;
};

inline Value Value::objectOf(std::span<const Field> fields) { return {Type::Object, fields.data(), fields.size()}; }

inline std::span<const Field> Value::heldFields() const { return {static_cast<const Field*>(pointer()), count()}; }

[[gnu::always_inline]] inline std::span<const Field> Value::fields() const {
  if (isNull()) return {};
  return {static_cast<const Field*>(expect(Type::Object).pointer()), size()};
}

inline Value Value::operator[](std::string_view name) const {
  if (!isObject()) return {};
  for (const Field& field : heldFields()) {
    if (detail::sameText(field.name, name)) return field.value;
  }
  if (isPartial()) {
    const std::string_view undeclared = name;
    refuseUndeclared(&undeclared);
  }
  return {};
}

/// A value with its own copy of all that it refers to. Numbers, dates and booleans allocate nothing.
class OwnedValue : public Value {
 public:
  OwnedValue() = default;
  template <detail::Viewable T>
  OwnedValue(const T& source) : Value(source) {
    if (size() != 0) copyContent();
  }
  /// These nest at will:
  ///
  ///     a pair, a tuple or a range      an array. A hashed set is sorted
  ///     a map by text, or `Field`s      an object. A hashed map is sorted. Any other map is an array of pairs
  ///     an optional                     its value, or null
  ///     a time of the system's clock    a date, rounded down to milliseconds
  ///     `Json`, a builder, or a type of your own with `OwnedValue toValue() const`
  template <detail::Composite T>
  OwnedValue(const T& source);

  OwnedValue(const OwnedValue& other) : OwnedValue(static_cast<const Value&>(other)) {}
  OwnedValue(OwnedValue&& other) noexcept : Value(other), storage_(std::exchange(other.storage_, nullptr)) {}
  OwnedValue& operator=(OwnedValue other) noexcept {
    Value::operator=(static_cast<const Value&>(other));
    std::swap(storage_, other.storage_);
    return *this;
  }
  ~OwnedValue() { delete[] storage_; }

  /// Reads one value of JSON, Extended JSON or mongo shell syntax.
  static OwnedValue parse(std::string_view text);
  /// Skips the copy. For a reducer that returns its `Values`, or one of them, which outlive the call.
  static OwnedValue borrowing(Value value) {
    OwnedValue result;
    static_cast<Value&>(result) = value;
    return result;
  }

  // The parts of a temporary would dangle, so they are copies. To loop over one, give it a name first.
  OwnedValue operator[](std::string_view name) const&& { return Value::operator[](name); }
  Value operator[](std::string_view name) const& { return Value::operator[](name); }
  template <std::integral I>
  OwnedValue operator[](I index) const&& {
    return Value::operator[](index);
  }
  template <std::integral I>
  Value operator[](I index) const& {
    return Value::operator[](index);
  }
  OwnedValue at(std::string_view path) const&& { return Value::at(path); }
  Value at(std::string_view path) const& { return Value::at(path); }
  std::string asString() const&& { return std::string(Value::asString()); }
  std::string_view asString() const& { return Value::asString(); }
  void elements() const&& = delete;
  std::span<const Value> elements() const& { return Value::elements(); }
  void fields() const&& = delete;
  std::span<const Field> fields() const& { return Value::fields(); }

  /// The memory that the copy takes.
  size_t heapBytes() const;

 private:
  void copyContent();

  char* storage_ = nullptr;
};

template <std::same_as<Value> T>
OwnedValue Value::arrayOf(std::vector<T>&& elements) {
  return arrayOf(elements);
}

template <std::same_as<Field> T>
OwnedValue Value::objectOf(std::vector<T>&& fields) {
  return objectOf(fields);
}

/// A parameter that takes whatever makes an `OwnedValue`, a temporary too. It lasts until the end of the statement.
struct ValueArgument : Value {
  ValueArgument() = default;
  template <detail::Viewable T>
  ValueArgument(const T& source) : Value(source) {}
  template <detail::Composite T>
  ValueArgument(const T& source, OwnedValue&& room = {}) : Value(room = source) {}
};

/// The same for a field.
struct FieldArgument : Field {
  FieldArgument(std::string_view text, const ValueArgument& content) : Field(text, content) {}
  FieldArgument(const Field& field) : Field(field) {}
};

/// For the rest of the statement, a view of a temporary: `sum.add(view(object(...)))`.
inline Value view(const ValueArgument& source) { return source; }

/// `object({{"n", 1}, {"name", doc["name"]}})`. A repeated name has its last value.
OwnedValue object(std::initializer_list<FieldArgument> fields);
/// `array({doc["a"], doc["b"]})`
OwnedValue array(std::initializer_list<ValueArgument> elements);

}  // namespace mapfold

#include "mapfold/detail/conversion.hpp"
