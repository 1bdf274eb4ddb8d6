#pragma once

#include <gmpxx.h>

#include "base/bytes.hpp"
#include "mapfold/value.hpp"
#include "value/number/decimal.hpp"

/// Exact arithmetic: compute with rationals, then round once, to nearest with ties to even.
namespace mapfold {

mpz_class toBigInteger(Int128 number);
mpq_class toRational(const Decimal& finite);
/// Of a finite number of any type.
mpq_class toRational(Value finite);
/// number * 10^exponent
mpq_class timesPowerOfTen(const mpq_class& number, int exponent);

double roundToDouble(const mpq_class& number);
/// To 34 digits. An exact result gets the exponent nearest to `preferredExponent`, so that 1.10 + 2 is 3.10.
Decimal roundToDecimal(const mpq_class& number, int preferredExponent);
/// The narrowest of int, long and decimal.
OwnedValue integerValue(const mpz_class& number);

}  // namespace mapfold
