#include "mapfold/sum.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <vector>

#include "value/number/rational.hpp"
#include "value/values.hpp"

namespace mapfold {

struct Sum::Tail {
  Head head{};
  mpz_class binary{};  // times 2^binaryExponent
  int binaryExponent = 0;
  mpz_class decimal{};  // times 10^decimalExponent
  int decimalExponent = 0;
  bool sawDecimal = false;
  double nonFinite = 0;  // the sum of the infinities and NaNs

  /// More binary terms, in digits of 32 bits that need no carry, so that adding one allocates nothing.
  std::vector<int64_t> digits{};
  int firstDigit = 0;
  uint32_t termsInDigits = 0;

  void addToDigits(Int128 mantissa, int exponent) {
    constexpr int kSpan = 5;  // 128 bits, shifted by up to 31
    const int first = exponent >> 5;
    if (digits.empty()) firstDigit = first;
    if (first < firstDigit)
      digits.insert(digits.begin(), static_cast<size_t>(std::exchange(firstDigit, first) - first), 0);
    const auto at = static_cast<size_t>(first - firstDigit);
    if (digits.size() < at + kSpan) digits.resize(at + kSpan);
    const int shift = exponent & 31;
    const Uint128 low = static_cast<Uint128>(mantissa) << shift;
    for (size_t i = 0; i + 1 < kSpan; ++i) digits[at + i] += static_cast<uint32_t>(low >> 32 * i);
    digits[at + kSpan - 1] += static_cast<int64_t>(mantissa >> 97 >> (31 - shift));
    if (++termsInDigits == INT32_MAX) carryDigits();
  }

  void carryDigits() {
    for (size_t i = 0; i < digits.size(); ++i) {
      if (digits[i] != 0) addBinary(digits[i], 32 * (firstDigit + static_cast<int>(i)));
    }
    digits.clear();
    termsInDigits = 0;
  }

  Tail carried() const {
    Tail copy = *this;
    copy.carryDigits();
    return copy;
  }

  void addBinary(mpz_class term, int exponent) {
    if (exponent < binaryExponent)
      binary <<= static_cast<mp_bitcnt_t>(std::exchange(binaryExponent, exponent) - exponent);
    term <<= static_cast<mp_bitcnt_t>(exponent - binaryExponent);
    binary += term;
  }
  void addDecimal(const mpz_class& term, int exponent) {
    if (exponent < decimalExponent) {
      decimal = timesPowerOfTen(decimal, std::exchange(decimalExponent, exponent) - exponent).get_num();
    }
    decimal += exponent == decimalExponent ? term : timesPowerOfTen(term, exponent - decimalExponent).get_num();
    sawDecimal = true;
  }
};

/// The arithmetic on a sum's parts.
struct Sum::Exact {
  /// Leaves room in the head's 111 bits for a sign, a carry and `Head::low` being signed.
  static constexpr int kHeadBits = 108;

  static Tail* tailOf(const Sum& sum) { return sum.head_.inTail != 0 ? std::bit_cast<Tail*>(sum.head_.low) : nullptr; }
  static const Head& headOf(const Sum& sum) { return sum.head_.inTail != 0 ? tailOf(sum)->head : sum.head_; }
  static Head& headOf(Sum& sum) { return sum.head_.inTail != 0 ? tailOf(sum)->head : sum.head_; }
  static void adopt(Sum& sum, Tail* tail) { sum.head_ = {.low = std::bit_cast<int64_t>(tail), .inTail = 1}; }
  static Tail& needTail(Sum& sum) {
    if (sum.head_.inTail == 0) adopt(sum, new Tail{.head = sum.head_});
    return *tailOf(sum);
  }

  struct Term {
    Int128 mantissa;
    int exponent;
  };

  static Term termOf(const Head& head) {
    return {static_cast<Int128>(head.high) * (Int128{1} << 64) + head.low, static_cast<int>(head.exponent)};
  }

  [[gnu::always_inline]] static Term termOf(Value finite) {
    if (finite.isInteger() || finite.asDouble() == 0) return {finite.isInteger() ? finite.bits() : 0, 0};
    const auto bits = static_cast<uint64_t>(finite.bits());
    const auto biased = static_cast<int>(bits >> 52 & 0x7ff);
    const uint64_t size = (bits & ((uint64_t{1} << 52) - 1)) | (biased != 0 ? uint64_t{1} << 52 : 0);
    const int zeros = std::countr_zero(size);
    const auto mantissa = static_cast<int64_t>(size >> zeros);
    return {finite.bits() < 0 ? -mantissa : mantissa, std::max(biased, 1) - 1075 + zeros};
  }

  static bool fitsShifted(Int128 mantissa, int shift) {
    return shift < kHeadBits && (mantissa ^ (mantissa >> 127)) >> (kHeadBits - shift) == 0;
  }

  static void store(Head& head, Int128 mantissa) {
    head.low = static_cast<int64_t>(mantissa);
    head.high = static_cast<int64_t>((mantissa - head.low) >> 64);
  }

  /// The usual case, once the head's exponent is low enough for the numbers that come.
  [[gnu::always_inline]] static bool addAligned(Head& head, int64_t mantissa, int exponent) {
    const auto shift = static_cast<unsigned>(exponent - head.exponent);
    if (shift > 62) return false;
    const Int128 total = termOf(head).mantissa + Int128{mantissa} * (int64_t{1} << shift);
    if (!fitsShifted(total, 0)) return false;
    store(head, total);
    return true;
  }

  [[gnu::noinline]] static void add(Sum& sum, Term term) {
    Term head = termOf(headOf(sum));
    const int exponent = std::min(head.exponent, term.exponent);
    if (fitsShifted(head.mantissa, head.exponent - exponent) && fitsShifted(term.mantissa, term.exponent - exponent)) {
      head = {(head.mantissa << (head.exponent - exponent)) + (term.mantissa << (term.exponent - exponent)), exponent};
    } else {
      if (fitsShifted(term.mantissa, 0)) std::swap(head, term);
      if (term.mantissa != 0) needTail(sum).addToDigits(term.mantissa, term.exponent);
    }
    store(headOf(sum), head.mantissa);
    headOf(sum).exponent = head.exponent;
  }

  [[gnu::noinline]] static void add(Sum& sum, Value number, bool squared) {
    if (number.isNull()) return;
    if (!number.isNumber()) throw notANumber(number);
    if (number.type() == Type::Double) headOf(sum).sawDouble = 1;
    if (!isFinite(number)) {
      needTail(sum).nonFinite += number.asDouble();
      tailOf(sum)->sawDecimal = tailOf(sum)->sawDecimal || number.type() == Type::Decimal;
    } else if (number.type() == Type::Decimal) {
      const Decimal decimal = Decimal::of(number);
      const mpz_class term = toBigInteger(static_cast<Int128>(decimal.coefficient) * (decimal.negative ? -1 : 1));
      needTail(sum).addDecimal(squared ? mpz_class(term * term) : term, decimal.exponent * (squared ? 2 : 1));
    } else {
      const Term term = termOf(number);
      add(sum, squared ? Term{term.mantissa * term.mantissa, 2 * term.exponent} : term);
    }
  }

  static mpq_class total(const Sum& sum) {
    Tail all = tailOf(sum) != nullptr ? tailOf(sum)->carried() : Tail();
    const Term head = termOf(headOf(sum));
    all.addBinary(toBigInteger(head.mantissa), head.exponent);
    const mpq_class binary = mpq_class(all.binary) >> static_cast<mp_bitcnt_t>(-all.binaryExponent);
    return all.sawDecimal ? mpq_class(binary + timesPowerOfTen(all.decimal, all.decimalExponent)) : binary;
  }

  /// All of it is `Head::low`, and an integer.
  static bool isSmallInteger(const Sum& sum) {
    const Head& head = sum.head_;
    return head.high == 0 && head.exponent == 0 && head.inTail == 0 && head.sawDouble == 0;
  }
  static bool isDecimal(const Sum& sum) { return tailOf(sum) != nullptr && tailOf(sum)->sawDecimal; }
  static bool isNonFinite(const Sum& sum) { return tailOf(sum) != nullptr && tailOf(sum)->nonFinite != 0; }

  static OwnedValue nonFinite(const Sum& sum, double number) {
    return isDecimal(sum) ? Decimal::nonFinite(number).toValue() : OwnedValue(number);
  }

  static OwnedValue rounded(const Sum& sum, const mpq_class& number) {
    return isDecimal(sum) ? roundToDecimal(number, tailOf(sum)->decimalExponent).toValue() : roundToDouble(number);
  }
};

void Sum::copyTail() { Exact::adopt(*this, new Tail(*Exact::tailOf(*this))); }
void Sum::deleteTail() { delete Exact::tailOf(*this); }

size_t Sum::tailBytes() const {
  constexpr size_t kAllocatorOverhead = 80;
  const Tail& tail = *Exact::tailOf(*this);
  return sizeof(Tail) + kAllocatorOverhead + tail.digits.capacity() * sizeof(int64_t) +
         sizeof(mp_limb_t) * (mpz_size(tail.binary.get_mpz_t()) + mpz_size(tail.decimal.get_mpz_t()));
}

void Sum::addAny(Value number, bool squared) {
  Head& head = Exact::headOf(*this);
  if (!squared && number.isInteger() && Exact::addAligned(head, number.bits(), 0)) return;
  if (!squared && number.type() == Type::Double && head.sawDouble != 0 && std::isfinite(number.asDouble())) {
    const Exact::Term term = Exact::termOf(number);
    if (Exact::addAligned(head, static_cast<int64_t>(term.mantissa), term.exponent)) return;
  }
  Exact::add(*this, number, squared);
}

void Sum::merge(const Sum& other) {
  if (Exact::isSmallInteger(other) && addWhole(other.head_.low)) return;
  Exact::add(*this, Exact::termOf(Exact::headOf(other)));
  Exact::headOf(*this).sawDouble |= Exact::headOf(other).sawDouble;
  if (Exact::tailOf(other) == nullptr) return;
  const Tail theirs = Exact::tailOf(other)->carried();
  Tail& own = Exact::needTail(*this);
  own.addBinary(theirs.binary, theirs.binaryExponent);
  if (theirs.sawDecimal) own.addDecimal(theirs.decimal, theirs.decimalExponent);
  own.nonFinite += theirs.nonFinite;
}

OwnedValue Sum::finish() const {
  if (Exact::isSmallInteger(*this)) return head_.low;
  if (Exact::headOf(*this).sawDouble != 0 || Exact::isDecimal(*this)) return dividedBy(1);
  return integerValue(Exact::total(*this).get_num());
}

OwnedValue Sum::dividedBy(uint64_t count) const {
  if (count == 0) return nullptr;
  if (Exact::isNonFinite(*this)) return Exact::nonFinite(*this, Exact::tailOf(*this)->nonFinite);
  // With one rounding step and no risk of underflow, the hardware gives the right answer.
  const Exact::Term head = Exact::termOf(Exact::headOf(*this));
  const bool roundsOnce = count == 1 || (Exact::fitsShifted(head.mantissa, Exact::kHeadBits - 53) && count >> 53 == 0);
  if (Exact::tailOf(*this) == nullptr && roundsOnce && head.exponent > -900) {
    return std::ldexp(static_cast<double>(head.mantissa) / static_cast<double>(count), head.exponent);
  }
  return Exact::rounded(*this, Exact::total(*this) / count);
}

OwnedValue Sum::standardDeviation(const Sum& squares, uint64_t count, bool ofSample) const {
  constexpr mp_bitcnt_t kRootBits = 192;
  const uint64_t lost = ofSample ? 1 : 0;
  if (count <= lost) return nullptr;
  if (Exact::isNonFinite(*this)) return Exact::nonFinite(*this, std::nan(""));
  const mpq_class mean = Exact::total(*this) / count;
  const mpq_class variance = (Exact::total(squares) - mean * mean * count) / (count - lost);
  // sqrt(n / d) is sqrt(n * d) / d, which is exact for a perfect square.
  const mpz_class root = sqrt(mpz_class(abs(variance.get_num()) * variance.get_den() << 2 * kRootBits));
  return Exact::rounded(*this, mpq_class(root) / mpz_class(variance.get_den() << kRootBits));
}

OwnedValue Sum::save() const {
  if (Exact::isSmallInteger(*this)) return head_.low;
  const Value head =
      Value::fromBytes(Type::Binary, {reinterpret_cast<const char*>(&Exact::headOf(*this)), sizeof(Head)});
  if (Exact::tailOf(*this) == nullptr) return head;
  const Tail all = Exact::tailOf(*this)->carried();
  return array({head, all.binary.get_str(16), all.binaryExponent, all.decimal.get_str(16), all.decimalExponent,
                all.sawDecimal, all.nonFinite});
}

void Sum::load(Value saved) {
  if (saved.isInteger()) {
    Exact::headOf(*this).low = saved.bits();
    return;
  }
  const Value head = saved.isArray() ? saved[0] : saved;
  if (head.type() != Type::Binary || head.size() != sizeof(Head))
    throw Error("a saved state belongs to another reducer");
  head_ = loadBytes<Head>(head.bytes().data());
  head_.inTail = 0;
  if (!saved.isArray()) return;
  Exact::needTail(*this) = {Exact::headOf(*this),
                            mpz_class(std::string(saved[1].asString()), 16),
                            static_cast<int>(saved[2].asInt()),
                            mpz_class(std::string(saved[3].asString()), 16),
                            static_cast<int>(saved[4].asInt()),
                            saved[5].asBool(),
                            saved[6].asDouble()};
}

OwnedValue Sum::resume(Value stored, Value fresh) {
  Sum sum;
  sum.add(stored);
  sum.add(fresh);
  return sum.finish();
}

}  // namespace mapfold
