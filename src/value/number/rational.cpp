#include "value/number/rational.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace mapfold {
namespace {

mpz_class roundToInteger(const mpq_class& positive) {
  mpz_class whole;
  mpz_class rest;
  mpz_fdiv_qr(whole.get_mpz_t(), rest.get_mpz_t(), positive.get_num_mpz_t(), positive.get_den_mpz_t());
  const int half = cmp(rest * 2, positive.get_den());
  if (half > 0 || (half == 0 && mpz_tstbit(whole.get_mpz_t(), 0) != 0)) ++whole;
  return whole;
}

/// Within two of the number's logarithm to that base.
int roughLogarithm(const mpq_class& number, int base) {
  return static_cast<int>(mpz_sizeinbase(number.get_num_mpz_t(), base)) -
         static_cast<int>(mpz_sizeinbase(number.get_den_mpz_t(), base));
}

mpq_class timesPowerOfTwo(const mpq_class& number, int exponent) {
  const auto shift = static_cast<mp_bitcnt_t>(std::abs(exponent));
  return exponent < 0 ? mpq_class(number >> shift) : mpq_class(number << shift);
}

}  // namespace

mpz_class toBigInteger(Int128 number) {
  return (mpz_class(static_cast<int64_t>(number >> 64)) << 64) + static_cast<uint64_t>(number);
}

mpq_class timesPowerOfTen(const mpq_class& number, int exponent) {
  mpz_class power;
  mpz_ui_pow_ui(power.get_mpz_t(), 10, static_cast<unsigned>(std::abs(exponent)));
  return exponent < 0 ? mpq_class(number / power) : mpq_class(number * power);
}

mpq_class toRational(const Decimal& finite) {
  const auto size = static_cast<Int128>(finite.coefficient);
  return timesPowerOfTen(toBigInteger(finite.negative ? -size : size), finite.exponent);
}

mpq_class toRational(Value finite) {
  if (finite.isInteger()) return finite.bits();
  return finite.type() == Type::Double ? mpq_class(finite.asDouble()) : toRational(Decimal::of(finite));
}

double roundToDouble(const mpq_class& number) {
  constexpr int kBits = std::numeric_limits<double>::digits;
  constexpr int kLeastExponent = -1074;
  const mpq_class size = abs(number);
  int exponent = std::max(roughLogarithm(size, 2) - kBits, kLeastExponent);
  while (timesPowerOfTwo(size, -exponent) >= 0x1p53) ++exponent;
  const double rounded = std::ldexp(roundToInteger(timesPowerOfTwo(size, -exponent)).get_d(), exponent);
  return number < 0 ? -rounded : rounded;
}

Decimal roundToDecimal(const mpq_class& number, int preferredExponent) {
  preferredExponent = std::clamp(preferredExponent, Decimal::kMinExponent, Decimal::kMaxExponent);
  if (number == 0) return {.exponent = preferredExponent};
  const mpz_class end = toBigInteger(powerOfTen(Decimal::kDigits));
  Decimal result{.negative = number < 0,
                 .exponent = std::max(roughLogarithm(number, 10) - Decimal::kDigits - 2, Decimal::kMinExponent)};
  mpq_class scaled = timesPowerOfTen(abs(number), -result.exponent);
  for (; roundToInteger(scaled) >= end; ++result.exponent) scaled /= 10;
  if (result.exponent > Decimal::kMaxExponent) return Decimal::nonFinite(result.negative ? -HUGE_VAL : HUGE_VAL);
  const mpz_class digits = roundToInteger(scaled);
  result.coefficient = Uint128{mpz_class(digits >> 64).get_ui()} << 64 | digits.get_ui();
  if (scaled.get_den() == 1) {
    for (; result.exponent < preferredExponent && result.coefficient % 10 == 0; ++result.exponent) {
      result.coefficient /= 10;
    }
  }
  return result;
}

OwnedValue integerValue(const mpz_class& number) {
  return number.fits_slong_p() ? OwnedValue(number.get_si()) : roundToDecimal(number, 0).toValue();
}

}  // namespace mapfold
