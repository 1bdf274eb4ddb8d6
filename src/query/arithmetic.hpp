#pragma once

#include <optional>

#include "base/arena.hpp"
#include "mapfold/value.hpp"
#include "value/decimal.hpp"

/// Arithmetic on two numbers of any types. Dividing by zero throws.
namespace mapfold {

enum class Operation { Add, Subtract, Multiply, Divide, Remainder };

/// For functors. Integers stay exact, and a result of more than 34 digits throws. Beside a decimal, a double counts as
/// the digits that it is printed with.
Value calculateExactly(Operation operation, Value left, Value right, Arena& arena);

/// For `$expr`. An int grows into a long and a long into a double. Beside a decimal, a double has 15 digits.
Value calculateAsMongo(Operation operation, Value left, Value right, Arena& arena);

/// The digits that MongoDB keeps when it turns a double into a decimal.
inline constexpr int kMongoDigits = 15;

/// The number as a decimal, with a double rounded to `digits` digits.
Decimal toDecimal(Value number, int digits);

enum class Rounding { HalfToEven, TowardZero, Down, Up };

/// To a multiple of 10^exponent. NaN if that needs more than 34 digits.
Decimal quantize(const Decimal& number, int exponent, Rounding rounding);

/// The number without its fraction. None if it is no number, or does not fit.
std::optional<int64_t> truncateToInt(Value number);

/// A date moved by a number of milliseconds, which is rounded to a whole one. Throws if it leaves the range of dates.
Value moveDate(Operation addOrSubtract, Value date, Value millis);

}  // namespace mapfold
