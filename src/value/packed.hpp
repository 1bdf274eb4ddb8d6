#pragma once

#include "base/arena.hpp"
#include "base/bytes.hpp"
#include "mapfold/value.hpp"

/// A compact form of values that keeps every type, for temporary data. Nothing is stored in it between runs.
namespace mapfold {

void pack(Buffer& out, Value value);

/// Strings point into the reader's bytes, containers into the arena. Damaged bytes throw.
Value unpack(ByteReader& in, Arena& arena);

}  // namespace mapfold
