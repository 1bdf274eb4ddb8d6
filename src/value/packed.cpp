#include "value/packed.hpp"

#include "base/words.hpp"
#include "value/bson.hpp"
#include "value/number/numeral.hpp"
#include "value/partial.hpp"

namespace mapfold {
namespace {

constexpr auto kPackedSymbol = static_cast<Type>(static_cast<uint8_t>(kPackedPlainLong) + 1);
/// Cells keep what their table knows of them.
constexpr auto kPackedPointInDoubt = static_cast<Type>(static_cast<uint8_t>(kPackedPlainLong) + 2);
constexpr auto kPackedVersion = static_cast<Type>(static_cast<uint8_t>(kPackedPlainLong) + 3);

Type packedTypeOf(Value value) {
  if (!value.isString() || value.binarySubtype() == 0) return value.type();
  return isSymbol(value) ? kPackedSymbol : kPackedPointInDoubt;
}

[[gnu::always_inline]] inline char* writeShort(char* to, std::string_view text) {
  *to = static_cast<char>(text.size());
  return copyShort(to + 1, text);
}

/// Most fields have a short name, and an integer or a short text. Those take no call.
void packFields(Buffer& out, Value object) {
  constexpr size_t kShort = 128;  // its size takes one byte
  const std::span<const Field> fields = heldFields(object);
  const bool hasGaps = isPartial(object);
  out.appendVarint(hasGaps ? static_cast<size_t>(std::ranges::count_if(fields, &Value::exists, &Field::value))
                           : fields.size());
  for (const auto& [name, value] : fields) {
    if (hasGaps && !value.exists()) continue;
    const bool isShortText = value.isString() && value.size() < kShort && value.binarySubtype() == 0;
    if (name.size() >= kShort || !(isShortText || value.isInteger())) {
      out.appendSized(name);
      pack(out, value);
      continue;
    }
    char* const to = writeShort(out.room(name.size() + value.size() + 1 + kPackedScalarBytes), name);
    *to = static_cast<char>(Type::String);
    out.endAt(isShortText ? writeShort(to + 1, value.bytes()) : packScalar(to, value));
  }
}

}  // namespace

void pack(Buffer& out, Value value) {
  if (isPossibleVersion(value)) [[unlikely]] {
    out.push(static_cast<char>(kPackedVersion));
    return out.appendRaw(value.asDouble());
  }
  if (isScalar(value.type())) return out.endAt(packScalar(out.room(kPackedScalarBytes), value));
  out.push(static_cast<char>(packedTypeOf(value)));
  if (value.isArray()) {
    out.appendVarint(value.size());
    for (const Value element : value.elements()) pack(out, element);
  } else if (value.isObject()) {
    packFields(out, value);
  } else {
    out.appendSized(value.bytes());
    if (value.type() == Type::Binary) out.appendRaw(value.binarySubtype());
  }
}

Value unpackContent(Type type, ByteReader& in, Arena& arena) {
  if (type == kPackedSymbol) return symbolOf(in.sized());
  if (type == kPackedPointInDoubt) return Value::fromBytes(Type::String, in.sized(), kPointInDoubt);
  if (type == kPackedVersion) return asPossibleVersion(in.raw<double>());
  if (type == kPackedFineDate) {
    const auto millis = in.raw<int64_t>();
    return Value::date(millis, in.raw<uint32_t>());
  }
  if (holdsBytes(type)) {
    const std::string_view bytes = in.sized();
    if (type == Type::Decimal && bytes.size() != sizeof(Uint128)) ByteReader::fail();
    return Value::fromBytes(type, bytes, type == Type::Binary ? in.raw<uint8_t>() : 0);
  }
  const uint64_t count = in.varint();
  if (type > Type::MaxKey || count > in.rest().size()) ByteReader::fail();
  if (type == Type::Array) {
    const std::span<Value> elements = arena.allocateArray<Value>(count);
    for (Value& element : elements) element = unpack(in, arena);
    return Value::arrayOf(elements);
  }
  const std::span<Field> fields = arena.allocateArray<Field>(count);
  for (Field& field : fields) {
    field.name = in.sized();
    field.value = unpack(in, arena);
  }
  return Value::objectOf(fields);
}

}  // namespace mapfold
