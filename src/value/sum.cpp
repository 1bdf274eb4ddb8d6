#include "mapfold/sum.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "value/rational.hpp"
#include "value/values.hpp"

namespace mapfold {

struct Sum::Tail {
  mpz_class binary;  // times 2^binaryExponent
  int binaryExponent = 0;
  mpz_class decimal;  // times 10^decimalExponent
  int decimalExponent = 0;
  bool sawDecimal = false;
  double nonFinite = 0;  // the sum of the infinities and NaNs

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
  /// Leaves room in the head's 112 bits for a sign, a carry and `Head::low` being signed.
  static constexpr int kHeadBits = 108;

  struct Term {
    Int128 mantissa;
    int exponent;
  };

  static Term termOf(const Head& head) {
    return {static_cast<Int128>(head.high) * (Int128{1} << 64) + head.low, static_cast<int>(head.exponent)};
  }

  static Term termOf(Value finite) {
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

  static void add(Sum& sum, Term term) {
    Term head = termOf(sum.head_);
    const int exponent = std::min(head.exponent, term.exponent);
    if (fitsShifted(head.mantissa, head.exponent - exponent) && fitsShifted(term.mantissa, term.exponent - exponent)) {
      head = {(head.mantissa << (head.exponent - exponent)) + (term.mantissa << (term.exponent - exponent)), exponent};
    } else {
      if (fitsShifted(term.mantissa, 0)) std::swap(head, term);
      if (term.mantissa != 0) sum.tail().addBinary(toBigInteger(term.mantissa), term.exponent);
    }
    sum.head_.low = static_cast<int64_t>(head.mantissa);
    sum.head_.high = static_cast<int64_t>((head.mantissa - sum.head_.low) >> 64);
    sum.head_.exponent = head.exponent;
  }

  static void add(Sum& sum, Value number, bool squared) {
    if (number.isNull()) return;
    if (!number.isNumber()) throw notANumber(number);
    if (number.type() == Type::Double) sum.head_.sawDouble = 1;
    if (!isFinite(number)) {
      sum.tail().nonFinite += number.asDouble();
      sum.tail_->sawDecimal = sum.tail_->sawDecimal || number.type() == Type::Decimal;
    } else if (number.type() == Type::Decimal) {
      const Decimal decimal = Decimal::of(number);
      const mpz_class term = toBigInteger(static_cast<Int128>(decimal.coefficient) * (decimal.negative ? -1 : 1));
      sum.tail().addDecimal(squared ? mpz_class(term * term) : term, decimal.exponent * (squared ? 2 : 1));
    } else {
      const Term term = termOf(number);
      add(sum, squared ? Term{term.mantissa * term.mantissa, 2 * term.exponent} : term);
    }
  }

  static mpq_class total(const Sum& sum) {
    Tail all = sum.tail_ != nullptr ? *sum.tail_ : Tail();
    const Term head = termOf(sum.head_);
    all.addBinary(toBigInteger(head.mantissa), head.exponent);
    const mpq_class binary = mpq_class(all.binary) >> static_cast<mp_bitcnt_t>(-all.binaryExponent);
    return all.sawDecimal ? mpq_class(binary + timesPowerOfTen(all.decimal, all.decimalExponent)) : binary;
  }

  static bool isDecimal(const Sum& sum) { return sum.tail_ != nullptr && sum.tail_->sawDecimal; }
  static bool isNonFinite(const Sum& sum) { return sum.tail_ != nullptr && sum.tail_->nonFinite != 0; }

  static OwnedValue nonFinite(const Sum& sum, double number) {
    return isDecimal(sum) ? Decimal::nonFinite(number).toValue() : OwnedValue(number);
  }

  static OwnedValue rounded(const Sum& sum, const mpq_class& number) {
    return isDecimal(sum) ? roundToDecimal(number, sum.tail_->decimalExponent).toValue() : roundToDouble(number);
  }
};

Sum::Tail& Sum::tail() { return *(tail_ != nullptr ? tail_ : tail_ = new Tail); }
Sum::Tail* Sum::copyTail() const { return new Tail(*tail_); }
void Sum::deleteTail() { delete tail_; }

size_t Sum::tailBytes() const {
  constexpr size_t kAllocatorOverhead = 80;
  return sizeof(Tail) + kAllocatorOverhead +
         sizeof(mp_limb_t) * (mpz_size(tail_->binary.get_mpz_t()) + mpz_size(tail_->decimal.get_mpz_t()));
}

void Sum::addAny(Value number) { Exact::add(*this, number, false); }
void Sum::addSquareOf(Value number) { Exact::add(*this, number, true); }

void Sum::merge(const Sum& other) {
  Exact::add(*this, Exact::termOf(other.head_));
  head_.sawDouble |= other.head_.sawDouble;
  if (other.tail_ == nullptr) return;
  tail().addBinary(other.tail_->binary, other.tail_->binaryExponent);
  if (other.tail_->sawDecimal) tail_->addDecimal(other.tail_->decimal, other.tail_->decimalExponent);
  tail_->nonFinite += other.tail_->nonFinite;
}

OwnedValue Sum::finish() const {
  if (head_.sawDouble != 0 || Exact::isDecimal(*this)) return dividedBy(1);
  if (tail_ == nullptr && head_.high == 0 && head_.exponent == 0) return head_.low;
  return integerValue(Exact::total(*this).get_num());
}

OwnedValue Sum::dividedBy(uint64_t count) const {
  if (count == 0) return nullptr;
  if (Exact::isNonFinite(*this)) return Exact::nonFinite(*this, tail_->nonFinite);
  // With one rounding step and no risk of underflow, the hardware gives the right answer.
  const Exact::Term head = Exact::termOf(head_);
  const bool roundsOnce = count == 1 || (Exact::fitsShifted(head.mantissa, Exact::kHeadBits - 53) && count >> 53 == 0);
  if (tail_ == nullptr && roundsOnce && head.exponent > -900) {
    return std::ldexp(static_cast<double>(head.mantissa) / static_cast<double>(count), head.exponent);
  }
  return Exact::rounded(*this, Exact::total(*this) / count);
}

OwnedValue Sum::standardDeviation(const Sum& squares, uint64_t count) const {
  constexpr mp_bitcnt_t kRootBits = 192;
  if (count == 0) return nullptr;
  if (Exact::isNonFinite(*this)) return Exact::nonFinite(*this, std::nan(""));
  const mpq_class mean = Exact::total(*this) / count;
  const mpq_class variance = Exact::total(squares) / count - mean * mean;
  // sqrt(n / d) is sqrt(n * d) / d, which is exact for a perfect square.
  const mpz_class root = sqrt(mpz_class(abs(variance.get_num()) * variance.get_den() << 2 * kRootBits));
  return Exact::rounded(*this, mpq_class(root) / mpz_class(variance.get_den() << kRootBits));
}

OwnedValue Sum::save() const {
  if (tail_ == nullptr && head_.high == 0 && head_.exponent == 0 && head_.sawDouble == 0) return head_.low;
  const Value head = Value::fromBytes(Type::Binary, {reinterpret_cast<const char*>(&head_), sizeof head_});
  if (tail_ == nullptr) return head;
  return array({head, tail_->binary.get_str(16), tail_->binaryExponent, tail_->decimal.get_str(16),
                tail_->decimalExponent, tail_->sawDecimal, tail_->nonFinite});
}

void Sum::load(Value saved) {
  if (saved.isInteger()) {
    head_.low = saved.bits();
    return;
  }
  const Value head = saved.isArray() ? saved[0] : saved;
  if (head.type() != Type::Binary || head.size() != sizeof head_)
    throw Error("a saved state belongs to another reducer");
  head_ = loadBytes<Head>(head.bytes().data());
  if (!saved.isArray()) return;
  tail() = {mpz_class(std::string(saved[1].asString()), 16),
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
