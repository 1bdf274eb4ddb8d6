#pragma once

#include <optional>

#include "base/words.hpp"
#include "value/packed.hpp"

/// For loops that write or visit packed fields one by one, and so need build no object.
namespace mapfold {

/// As `pack`, with no call for most scalars, or for short text.
[[gnu::always_inline]] inline void packInline(Buffer& out, Value value) {
  constexpr size_t kShort = 128;  // its size takes one byte
  if (value.isString() && value.size() < kShort && value.binarySubtype() == 0) {
    char* const to = out.room(2 + value.size());
    to[0] = static_cast<char>(Type::String);
    to[1] = static_cast<char>(value.size());
    return out.endAt(copyShort(to + 2, value.bytes()));
  }
  if (value.type() == Type::Double || !isScalar(value.type())) return pack(out, value);
  out.endAt(packScalar(out.room(kPackedScalarBytes), value));
}

// These give no call the reader's address, so that a local one stays in registers.

/// As `ByteReader::varint`.
[[gnu::always_inline]] inline uint64_t unpackNumber(ByteReader& in) {
  uint64_t number = 0;
  for (int shift = 0;; shift += 7) {
    const auto byte = in.raw<uint8_t>();
    number |= uint64_t{byte & 0x7fU} << (shift & 63);
    if (byte < 0x80) [[likely]]
      return number;
  }
}

[[gnu::always_inline]] inline std::string_view unpackText(ByteReader& in) { return in.take(unpackNumber(in)); }

/// Lets `read` go on with a copy of the reader.
template <class Read>
[[gnu::always_inline]] inline void readApart(ByteReader& in, const Read& read) {
  ByteReader copy = in;
  read(copy);
  in = copy;
}

/// The number of fields, if an object is next. Each is then a name, as `unpackText` reads it, and a value.
[[gnu::always_inline]] inline std::optional<uint64_t> unpackObjectHead(ByteReader& in) {
  if (in.atEnd() || in.rest()[0] != static_cast<char>(Type::Object)) return std::nullopt;
  in.take(1);
  return unpackNumber(in);
}

/// As `unpack`.
[[gnu::always_inline]] inline Value unpackInline(ByteReader& in, Arena& arena) {
  const std::string_view rest = in.rest();
  const auto head = static_cast<uint8_t>(rest.empty() ? 0 : rest[0]);
  const auto type = static_cast<Type>(head & 31);
  if (type == Type::String) return in.take(1), unpackText(in);
  if (rest.size() > 8 && (type <= Type::Double || type == kPackedPlainLong)) {
    in.take(1 + packedScalarBytes(head));
    return unpackScalar(head, loadBytes<uint64_t>(rest.data() + 1));
  }
  Value value;
  readApart(in, [&](ByteReader& copy) { value = unpack(copy, arena); });
  return value;
}

}  // namespace mapfold
