#pragma once

#include <bit>

#include "base/arena.hpp"
#include "base/bytes.hpp"
#include "mapfold/value.hpp"
#include "value/values.hpp"

/// A compact form of values that keeps every type, for temporary data and the cache.
namespace mapfold {

/// Stands for the type of a value that `isPlainLong`.
inline constexpr auto kPackedPlainLong = static_cast<Type>(static_cast<uint8_t>(Type::MaxKey) + 1);
/// And for a date with `dateNanos`.
inline constexpr auto kPackedFineDate = static_cast<Type>(static_cast<uint8_t>(kPackedPlainLong) + 4);
inline constexpr size_t kPackedScalarBytes = 13;

/// All of its content is `Value::bits`.
constexpr bool isScalar(Type type) { return !holdsBytes(type) && type != Type::Object && type != Type::Array; }

/// Writes a byte with the type and a count, and that many bytes of the bits. `to` has
/// `kPackedScalarBytes` of room.
inline char* packScalar(char* to, Value scalar) {
  if (scalar.dateNanos() != 0) [[unlikely]] {
    to[0] = static_cast<char>(kPackedFineDate);
    storeBytes(to + 1, scalar.bits());
    storeBytes(to + 9, scalar.dateNanos());
    return to + kPackedScalarBytes;
  }
  // Zigzag, so that small negative numbers are short too.
  const uint64_t bits = static_cast<uint64_t>(scalar.bits()) << 1 ^ static_cast<uint64_t>(scalar.bits() >> 63);
  const size_t bytes = (static_cast<size_t>(std::bit_width(bits | 1)) + 7) / 8;
  to[0] = static_cast<char>(static_cast<size_t>(scalar.isPlainLong() ? kPackedPlainLong : scalar.type()) | (bytes - 1)
                                                                                                               << 5);
  storeBytes(to + 1, bits);
  return to + 1 + bytes;
}

/// The count in the first byte of a packed scalar.
inline size_t packedScalarBytes(uint8_t head) { return (head >> 5) + 1U; }

/// `word` starts with the bytes after `head`.
[[gnu::always_inline]] inline Value unpackScalar(uint8_t head, uint64_t word) {
  const auto type = static_cast<Type>(head & 31);
  const uint64_t bits = word & UINT64_MAX >> (64 - 8 * packedScalarBytes(head));
  const auto number = static_cast<int64_t>(bits >> 1 ^ (0 - (bits & 1)));
  return type == kPackedPlainLong ? Value(number) : Value::fromBits(type, number);
}

/// Of a partial object, it keeps the fields that it has.
void pack(Buffer& out, Value value);

/// `unpack` for all that is no scalar. The type has been read.
Value unpackContent(Type type, ByteReader& in, Arena& arena);

/// Strings point into the reader's bytes, containers into the arena. Damaged bytes throw.
[[gnu::always_inline]] inline Value unpack(ByteReader& in, Arena& arena) {
  const auto head = in.raw<uint8_t>();
  const auto type = static_cast<Type>(head & 31);
  if (type == Type::String) return in.sized();
  if (type > kPackedPlainLong || !isScalar(type)) return unpackContent(type, in, arena);
  const size_t bytes = packedScalarBytes(head);
  const bool hasWord = in.rest().size() >= 8;
  const char* from = in.take(bytes).data();
  uint64_t bits = 0;
  if (hasWord) bits = loadBytes<uint64_t>(from);
  // Bytes that were copied one by one could not be loaded as a word without a stall.
  for (size_t i = 0; !hasWord && i < bytes; ++i) bits |= uint64_t{static_cast<uint8_t>(from[i])} << 8 * i;
  return unpackScalar(head, bits);
}

}  // namespace mapfold
