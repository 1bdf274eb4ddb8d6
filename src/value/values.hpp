#pragma once

#include <optional>
#include <span>
#include <string>

#include "base/arena.hpp"
#include "mapfold/value.hpp"

namespace mapfold {

/// Types that BSON order compares with each other share a rank: the numbers, and missing with undefined.
constexpr int typeRank(Type type) {
  if (type >= Type::Int32 && type <= Type::Decimal) return static_cast<int>(Type::Int32);
  return static_cast<int>(type == Type::Missing ? Type::Undefined : type);
}

/// The content is `Value::bytes`.
constexpr bool holdsBytes(Type type) {
  return type == Type::String || type == Type::Decimal || type == Type::Binary || type == Type::ObjectId ||
         type == Type::Regex || type == Type::Code;
}

/// BSON order as a negative number, zero or a positive number. NaN equals NaN and is the least number.
int compare(Value left, Value right);

/// Orders equal values such as 1 and 1.0 by their spelling, so that a choice between them does not depend on arrival.
bool speltBefore(Value left, Value right);

bool isNaN(Value value);
/// A number that is neither NaN nor infinite.
bool isFinite(Value value);
/// The number, if it is whole and fits.
std::optional<int64_t> exactInt(Value number);

Value deepCopy(Value value, Arena& arena);

/// Leaves one field of each name, with the last value in the first one's place. Returns how many remain.
size_t dropRepeatedNames(std::span<Field> fields);

struct RegexParts {
  std::string_view pattern;
  std::string_view options;
};
RegexParts regexParts(Value regex);
/// Sorts the options, as BSON does. Throws for a NUL in either part.
Value makeRegex(std::string_view pattern, std::string_view options, Arena& arena);

/// For messages: `the text "85"`, `the array [1,2]`.
std::string describe(Value value);
/// The error of a numeric reducer or call for a value that is no number. For text it suggests `number(...)`.
Error notANumber(Value value);

}  // namespace mapfold
