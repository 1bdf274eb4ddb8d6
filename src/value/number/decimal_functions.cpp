#include "value/number/decimal_functions.hpp"

#include <cmath>

#include "value/number/rational.hpp"

namespace mapfold {
namespace {

constexpr mp_bitcnt_t kWorkingBits = 448;

bool isOrdinary(const Decimal& number) { return number.kind == Decimal::Kind::Finite && number.coefficient != 0; }

/// A double on the same side of -1, 0 and 1.
double outline(const Decimal& number) {
  if (!isOrdinary(number)) return number.toDouble();
  const int side = cmp(abs(toRational(number)), 1);
  const double size = std::ldexp(1.0, side < 0 ? -1 : side > 0 ? 1 : 0);
  return number.negative ? -size : size;
}

/// Of zero, one, NaN or an infinity.
Decimal ofSpecial(double number) {
  if (!std::isfinite(number)) return Decimal::nonFinite(number);
  return {.negative = std::signbit(number), .coefficient = number == 0 ? 0U : 1U};
}

mpf_class toReal(const Decimal& number) { return {toRational(number), kWorkingBits}; }

/// With all 34 digits.
Decimal rounded(const mpf_class& number) {
  return roundToDecimal(mpq_class(number), number == 0 ? 0 : Decimal::kMinExponent);
}

/// Halves the argument until Taylor's series is quick, and squares the sum as often.
mpf_class exponential(mpf_class power) {
  constexpr int kHalvings = 32;
  constexpr int kTerms = 28;
  power >>= kHalvings;
  mpf_class sum(1, kWorkingBits);
  for (int term = kTerms; term > 0; --term) sum = 1 + sum * power / term;
  for (int i = 0; i < kHalvings; ++i) sum *= sum;
  return sum;
}

/// Halley's iteration triples the correct digits of the double's logarithm each time.
mpf_class logarithm(const mpf_class& number) {
  long twos = 0;
  const double fraction = mpf_get_d_2exp(&twos, number.get_mpf_t());
  mpf_class result(number == 1 ? 0 : std::log(fraction) + static_cast<double>(twos) * std::log(2.0), kWorkingBits);
  for (int i = 0; i < 3; ++i) {
    const mpf_class guess = exponential(result);
    result += 2 * (number - guess) / (number + guess);
  }
  return result;
}

Decimal roundedExponential(const mpf_class& power) {
  constexpr int kPastRange = 15'000;  // e to this power has more than 6500 digits
  if (power > kPastRange) return ofSpecial(HUGE_VAL);
  return power < -kPastRange ? Decimal{.exponent = Decimal::kMinExponent} : rounded(exponential(power));
}

}  // namespace

Decimal squareRootOf(const Decimal& number) {
  if (!isOrdinary(number) || number.negative) return ofSpecial(std::sqrt(outline(number)));
  const Decimal root = rounded(mpf_class(sqrt(toReal(number)), kWorkingBits));
  const mpq_class exact = toRational(root);
  return exact * exact == toRational(number) ? roundToDecimal(exact, number.exponent >> 1) : root;
}

Decimal exponentialOf(const Decimal& number) {
  return isOrdinary(number) ? roundedExponential(toReal(number)) : ofSpecial(std::exp(outline(number)));
}

Decimal naturalLogarithmOf(const Decimal& number) {
  if (!isOrdinary(number) || number.negative) return ofSpecial(std::log(outline(number)));
  return rounded(logarithm(toReal(number)));
}

Decimal commonLogarithmOf(const Decimal& number) {
  if (!isOrdinary(number) || number.negative) return ofSpecial(std::log10(outline(number)));
  const Decimal reduced = number.reduced();
  if (reduced.coefficient == 1) return Decimal::of(reduced.exponent);
  return rounded(mpf_class(logarithm(toReal(number)) / logarithm(mpf_class(10, kWorkingBits)), kWorkingBits));
}

Decimal powerOf(const Decimal& base, const Decimal& exponent) {
  const mpq_class count = isOrdinary(exponent) ? toRational(exponent) : 0;
  const bool whole = count.get_den() == 1;
  const bool odd = whole && mpz_odd_p(count.get_num_mpz_t()) != 0;
  if (!isOrdinary(base) || !isOrdinary(exponent) || std::abs(outline(base)) == 1 || (base.negative && !whole)) {
    const double size = odd ? 1 : whole ? 2 : 0.5;
    const double power = std::pow(outline(base), isOrdinary(exponent) ? sgn(count) * size : exponent.toDouble());
    if (power == 0) return {.negative = std::signbit(power), .exponent = Decimal::kMinExponent};
    return std::isfinite(power) ? rounded(mpf_class(power)) : ofSpecial(power);
  }
  Decimal result = roundedExponential(
      mpf_class(logarithm(mpf_class(abs(toReal(base)), kWorkingBits)) * toReal(exponent), kWorkingBits));
  result.negative = base.negative && odd;
  return result;
}

}  // namespace mapfold
