#include "value/packed.hpp"

#include "value/values.hpp"

namespace mapfold {
namespace {

/// Stands for the type of a value that `isPlainLong`.
constexpr auto kPlainLong = static_cast<Type>(static_cast<uint8_t>(Type::MaxKey) + 1);

}  // namespace

void pack(Buffer& out, Value value) {
  out.push(static_cast<char>(value.isPlainLong() ? kPlainLong : value.type()));
  if (value.type() == Type::Double) {
    out.appendRaw(value.bits());
  } else if (value.isArray()) {
    out.appendVarint(value.size());
    for (const Value element : value.elements()) pack(out, element);
  } else if (value.isObject()) {
    out.appendVarint(value.size());
    for (const Field& field : value.fields()) {
      out.appendSized(field.name);
      pack(out, field.value);
    }
  } else if (holdsBytes(value.type())) {
    out.appendSized(value.bytes());
    if (value.type() == Type::Binary) out.appendRaw(value.binarySubtype());
  } else {
    // Zigzag, so that small negative numbers are short too.
    out.appendVarint(static_cast<uint64_t>(value.bits()) << 1 ^ static_cast<uint64_t>(value.bits() >> 63));
  }
}

Value unpack(ByteReader& in, Arena& arena) {
  const auto type = in.raw<Type>();
  if (type > kPlainLong) ByteReader::fail();
  if (type == Type::Double) return in.raw<double>();
  if (holdsBytes(type)) {
    const std::string_view bytes = in.sized();
    if (type == Type::Decimal && bytes.size() != sizeof(Uint128)) ByteReader::fail();
    return Value::fromBytes(type, bytes, type == Type::Binary ? in.raw<uint8_t>() : 0);
  }
  const uint64_t number = in.varint();
  if (type != Type::Array && type != Type::Object) {
    const auto bits = static_cast<int64_t>(number >> 1 ^ (0 - (number & 1)));
    return type == kPlainLong ? Value(bits) : Value::fromBits(type, bits);
  }
  if (number > in.rest().size()) ByteReader::fail();
  if (type == Type::Array) {
    const std::span<Value> elements = arena.allocateArray<Value>(number);
    for (Value& element : elements) element = unpack(in, arena);
    return Value::arrayOf(elements);
  }
  const std::span<Field> fields = arena.allocateArray<Field>(number);
  for (Field& field : fields) field = {in.sized(), unpack(in, arena)};
  return Value::objectOf(fields);
}

}  // namespace mapfold
