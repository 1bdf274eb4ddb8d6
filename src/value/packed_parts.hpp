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
    copyTesting(to + 2, value.bytes(), [](uint64_t /*word*/) { return uint64_t{0}; });
    return out.endAt(to + 2 + value.size());
  }
  if (value.type() == Type::Double || !isScalar(value.type())) return pack(out, value);
  out.endAt(packScalar(out.room(kPackedScalarBytes), value));
}

/// The number of fields, if an object is next. Each is then a `sized` name and a value.
inline std::optional<uint64_t> unpackObjectHead(ByteReader& in) {
  if (in.atEnd() || in.rest()[0] != static_cast<char>(Type::Object)) return std::nullopt;
  in.take(1);
  return in.varint();
}

/// As `unpack`, with no call for text either.
[[gnu::always_inline]] inline Value unpackInline(ByteReader& in, Arena& arena) {
  if (in.atEnd() || in.rest()[0] != static_cast<char>(Type::String)) return unpack(in, arena);
  in.take(1);
  return in.sized();
}

}  // namespace mapfold
