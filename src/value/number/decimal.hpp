#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/arena.hpp"
#include "base/bytes.hpp"
#include "mapfold/value.hpp"

namespace mapfold {

constexpr Uint128 powerOfTen(int exponent) {
  Uint128 power = 1;
  while (exponent-- > 0) power *= 10;
  return power;
}

/// An IEEE 754 decimal128, unpacked: coefficient * 10^exponent. For arithmetic, see rational.hpp.
struct Decimal {
  enum class Kind : uint8_t { Finite, Infinite, NaN };

  static constexpr int kDigits = 34;
  static constexpr int kMinExponent = -6176;
  static constexpr int kMaxExponent = 6111;

  Kind kind = Kind::Finite;
  bool negative = false;
  int exponent = 0;
  Uint128 coefficient = 0;

  /// Of a decimal or an integer value.
  static Decimal of(Value value);
  /// None if the text is no number, or would have to be rounded.
  static std::optional<Decimal> parse(std::string_view text);
  /// NaN, or the infinity of that sign.
  static Decimal nonFinite(double number);

  Value toValue(Arena& arena) const;
  OwnedValue toValue() const;
  std::string toString() const;
  /// The nearest double.
  double toDouble() const;
  /// The number, if it is whole and fits.
  std::optional<int64_t> toInt() const;
  int digitCount() const;
  /// The same number with no trailing zeros in the coefficient, as far as the exponent allows.
  Decimal reduced() const;
  /// An integer past 64 bits, which JSON can spell as it is.
  bool isLargeInteger() const { return kind == Kind::Finite && exponent == 0 && !toInt(); }
};

}  // namespace mapfold
