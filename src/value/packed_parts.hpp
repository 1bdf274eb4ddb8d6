#pragma once

#include <optional>

#include "value/packed.hpp"

/// For a reader that visits a packed object's fields, and so need not build it.
namespace mapfold {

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
