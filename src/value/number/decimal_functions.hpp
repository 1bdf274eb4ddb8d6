#pragma once

#include "value/number/decimal.hpp"

/// Roots, powers and logarithms of decimals, computed to over 100 digits and rounded to 34. Where an operand is zero or
/// not finite, the result is that of doubles.
namespace mapfold {

Decimal squareRootOf(const Decimal& number);
Decimal exponentialOf(const Decimal& number);
Decimal naturalLogarithmOf(const Decimal& number);
Decimal commonLogarithmOf(const Decimal& number);
Decimal powerOf(const Decimal& base, const Decimal& exponent);

}  // namespace mapfold
