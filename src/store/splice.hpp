#pragma once

#include <string_view>

#include "base/bytes.hpp"
#include "mapfold/value.hpp"

/// A stored document may say more than its value holds: digits past a double's, microseconds, comments, a repeated
/// name. So a changed document is written by splicing the change into its old bytes.
namespace mapfold {

/// Equal in every type and bit.
bool isIdentical(Value left, Value right);

/// Appends what reads back as `fresh`, with the bytes of `old` for all parts that are the same, also where they have
/// moved. `old` is one valid document. New parts keep their exact types.
void appendSplicedJson(Buffer& out, std::string_view old, Value fresh);
void appendSplicedBson(Buffer& out, std::string_view old, Value fresh);

}  // namespace mapfold
