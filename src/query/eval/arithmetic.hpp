#pragma once

#include <cmath>
#include <optional>

#include "base/arena.hpp"
#include "base/digits.hpp"
#include "mapfold/value.hpp"
#include "query/eval/policy.hpp"
#include "value/number/decimal.hpp"

/// Arithmetic on two numbers of any types. Dividing by zero throws.
namespace mapfold {

enum class Operation { Add, Subtract, Multiply, Divide, Remainder };

/// What `calculateExactly` or `calculateAsMongo` gives for the usual numbers, with no call. False for all others.
template <Operation Which, Policy Rules>
[[gnu::always_inline]] inline bool calculateQuickly(Value left, Value right, Value& result) {
  const auto apply = [](auto first, auto second) {
    // MongoDB's sums start from 0, and so are never -0.
    if constexpr (Which == Operation::Add) return Rules == Policy::Mongo ? 0 + first + second : first + second;
    if constexpr (Which == Operation::Subtract) return first - second;
    if constexpr (Which == Operation::Multiply) return first * second;
    return first / second;
  };
  constexpr bool kDivides = Which == Operation::Divide || Which == Operation::Remainder;
  if (left.type() == Type::Int32 && right.type() == Type::Int32) {
    if (kDivides && right.bits() == 0) return false;
    const int64_t rest = kDivides ? left.bits() % right.bits() : 0;
    const bool isWhole = Which != Operation::Divide || (Rules == Policy::Strict && rest == 0);
    result = Which == Operation::Remainder ? Value(rest)
             : isWhole                     ? Value(apply(left.bits(), right.bits()))
                                           : static_cast<double>(left.bits()) / static_cast<double>(right.bits());
    return true;
  }
  if (left.isInteger() && right.isInteger()) {
    if (kDivides) return false;
    const Int128 whole = apply(Int128{left.bits()}, Int128{right.bits()});
    const auto bits = static_cast<int64_t>(whole);
    result = Rules == Policy::Mongo ? Value::fromBits(Type::Int64, bits) : Value(bits);
    return whole == bits;
  }
  const auto isReal = [](Value value) { return value.type() == Type::Double || value.isInteger(); };
  const auto real = [](Value value) {
    return value.type() == Type::Double ? value.asDouble() : static_cast<double>(value.bits());
  };
  if (Which == Operation::Remainder || !isReal(left) || !isReal(right) || (kDivides && real(right) == 0)) return false;
  result = apply(real(left), real(right));
  return true;
}

/// Also one past 64 bits, which is held as a decimal.
bool isExactInteger(Value number);

/// For functors. Integers stay exact, and a result of more than 34 digits throws. Beside a decimal, a double counts as
/// the digits that it is printed with.
Value calculateExactly(Operation operation, Value left, Value right, Arena& arena);

/// For `$expr`. An int grows into a long and a long into a double. Beside a decimal, a double has 15 digits.
Value calculateAsMongo(Operation operation, Value left, Value right, Arena& arena);

/// The digits that MongoDB keeps when it turns a double into a decimal.
inline constexpr int kMongoDigits = 15;

/// For `toDecimal`: the digits that a double is printed with.
inline constexpr int kShortestDigits = 0;

/// The number as a decimal, with a double rounded to `digits` digits.
Decimal toDecimal(Value number, int digits);

enum class Rounding { HalfToEven, HalfAway, TowardZero, Down, Up };

/// The digits that a double is sure to hold.
inline constexpr int kMostQuickPlaces = 15;

/// A double at so many places, to the nearest or toward zero. None where it takes the double's digits to tell.
inline std::optional<double> roundQuickly(double number, int64_t places, Rounding rounding) {
  if (places < 0 || places > kMostQuickPlaces) return std::nullopt;
  const auto scale = static_cast<double>(kPowersOfTen[static_cast<size_t>(places)]);
  const double scaled = number * scale;
  const double whole = rounding == Rounding::TowardZero ? std::trunc(scaled) : std::round(scaled);
  const double distance = std::abs(scaled - whole) - (rounding == Rounding::TowardZero ? 0.5 : 0);
  return std::abs(scaled) < 0x1p40 && std::abs(distance) < 0.499 ? std::optional(whole / scale) : std::nullopt;
}

/// To a multiple of 10^exponent. NaN if that needs more than 34 digits.
Decimal quantize(const Decimal& number, int exponent, Rounding rounding);

/// To so many digits after the point, or to as many as a decimal has room for.
Decimal roundToPlaces(const Decimal& number, int places, Rounding rounding);

/// The greatest multiple of `width` that is not above `number`. Both are finite, and the width is positive.
Value multipleBelow(Value number, Value width, Arena& arena);

/// The number without its fraction. None if it is no number, or does not fit.
std::optional<int64_t> truncateToInt(Value number);

/// A date moved by a number of milliseconds, which is rounded to a whole one. Throws if it leaves the range of dates.
Value moveDate(Operation addOrSubtract, Value date, Value millis);

}  // namespace mapfold
