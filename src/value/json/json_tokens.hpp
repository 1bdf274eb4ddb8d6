#pragma once

#include <optional>
#include <string_view>

#include "base/arena.hpp"
#include "mapfold/value.hpp"
#include "value/json/escapes.hpp"

/// The numbers and strings of JSON, shared by the strict and the relaxed reader.
namespace mapfold {

/// Reads the JSON number that starts at `start`, and returns where it ends, or null if it is malformed or cannot be
/// held. Integers are exact. A number past the range of int64 or double becomes a decimal.
const char* readNumber(const char* start, const char* end, Arena& arena, Value& number);

/// The whole text as one JSON number.
std::optional<Value> parseNumber(std::string_view text, Arena& arena);

}  // namespace mapfold
