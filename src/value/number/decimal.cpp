#include "value/number/decimal.hpp"

#include <strings.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/parse_all.hpp"
#include "base/text.hpp"

namespace mapfold {
namespace {

constexpr Uint128 kCoefficientEnd = powerOfTen(Decimal::kDigits);
constexpr int kCoefficientBits = 113;
constexpr unsigned kInfinityBits = 0x1e;
constexpr unsigned kNanBits = 0x1f;
constexpr int kSpecialShift = 122;

std::string digitsOf(Uint128 number) {
  if (number <= UINT64_MAX) return std::to_string(static_cast<uint64_t>(number));
  const std::string low = std::to_string(static_cast<uint64_t>(number % powerOfTen(18)));
  return digitsOf(number / powerOfTen(18)) + std::string(18 - low.size(), '0') + low;
}

Uint128 encode(const Decimal& decimal) {
  const Uint128 sign = static_cast<Uint128>(decimal.negative) << 127;
  if (decimal.kind == Decimal::Kind::NaN) return Uint128{kNanBits} << kSpecialShift;
  if (decimal.kind == Decimal::Kind::Infinite) return sign | Uint128{kInfinityBits} << kSpecialShift;
  return sign | static_cast<Uint128>(decimal.exponent - Decimal::kMinExponent) << kCoefficientBits |
         decimal.coefficient;
}

bool isWord(std::string_view text, std::string_view word) {
  return text.size() == word.size() && strncasecmp(text.data(), word.data(), word.size()) == 0;
}

bool takeSign(std::string_view& text) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  return negative;
}

/// Moves zeros between coefficient and exponent until the exponent is in range.
std::optional<Decimal> fitExponent(Decimal decimal, int64_t exponent) {
  if (decimal.coefficient == 0) exponent = std::clamp<int64_t>(exponent, Decimal::kMinExponent, Decimal::kMaxExponent);
  for (; exponent > Decimal::kMaxExponent; --exponent) {
    if ((decimal.coefficient *= 10) >= kCoefficientEnd) return std::nullopt;
  }
  for (; exponent < Decimal::kMinExponent; ++exponent) {
    if (decimal.coefficient % 10 != 0) return std::nullopt;
    decimal.coefficient /= 10;
  }
  decimal.exponent = static_cast<int>(exponent);
  return decimal;
}

}  // namespace

Decimal Decimal::of(Value value) {
  if (value.isInteger()) {
    const Int128 number = value.bits();
    return {.negative = number < 0, .coefficient = static_cast<Uint128>(number < 0 ? -number : number)};
  }
  const auto bits = loadBytes<Uint128>(value.bytes().data());
  const bool negative = bits >> 127 != 0;
  const auto special = static_cast<unsigned>(bits >> kSpecialShift) & 0x1f;
  if (special == kNanBits) return {.kind = Kind::NaN};
  if (special == kInfinityBits) return {.kind = Kind::Infinite, .negative = negative};
  // IEEE 754 reads a coefficient past 34 digits, which the second encoding always has, as zero.
  const bool secondEncoding = special >> 3 == 3;
  const Uint128 coefficient = bits & ((Uint128{1} << kCoefficientBits) - 1);
  const int biased = static_cast<int>(bits >> (kCoefficientBits - (secondEncoding ? 2 : 0))) & 0x3fff;
  return {.negative = negative,
          .exponent = std::min(biased + kMinExponent, kMaxExponent),
          .coefficient = secondEncoding || coefficient >= kCoefficientEnd ? 0 : coefficient};
}

std::optional<Decimal> Decimal::parse(std::string_view text) {
  Decimal decimal{.negative = takeSign(text)};
  if (isWord(text, "nan")) return Decimal{.kind = Kind::NaN};
  if (isWord(text, "inf") || isWord(text, "infinity")) return nonFinite(decimal.negative ? -HUGE_VAL : HUGE_VAL);
  int64_t exponent = 0;
  bool anyDigit = false;
  bool pastPoint = false;
  for (; !text.empty() && (isDigit(text[0]) || (text[0] == '.' && !pastPoint)); text.remove_prefix(1)) {
    if (text[0] == '.') {
      pastPoint = true;
      continue;
    }
    anyDigit = true;
    if (pastPoint) --exponent;
    if (decimal.coefficient < kCoefficientEnd / 10) {
      decimal.coefficient = decimal.coefficient * 10 + static_cast<unsigned>(text[0] - '0');
    } else if (text[0] == '0') {
      ++exponent;
    } else {
      return std::nullopt;
    }
  }
  if (!anyDigit) return std::nullopt;
  if (text.starts_with('e') || text.starts_with('E')) {
    text.remove_prefix(1);
    const bool negative = takeSign(text);
    const auto written = parseAll<uint32_t>(text);
    if (!written) return std::nullopt;
    exponent += negative ? -int64_t{*written} : int64_t{*written};
  } else if (!text.empty()) {
    return std::nullopt;
  }
  return fitExponent(decimal, exponent);
}

Decimal Decimal::nonFinite(double number) {
  return std::isnan(number) ? Decimal{.kind = Kind::NaN} : Decimal{.kind = Kind::Infinite, .negative = number < 0};
}

Value Decimal::toValue(Arena& arena) const {
  char* bytes = arena.allocate(sizeof(Uint128));
  storeBytes(bytes, encode(*this));
  return Value::fromBytes(Type::Decimal, {bytes, sizeof(Uint128)});
}

OwnedValue Decimal::toValue() const {
  const Uint128 bits = encode(*this);
  return Value::fromBytes(Type::Decimal, {reinterpret_cast<const char*>(&bits), sizeof bits});
}

std::string Decimal::toString() const {
  if (kind == Kind::NaN) return "NaN";
  const char* sign = negative ? "-" : "";
  if (kind == Kind::Infinite) return concat(sign, "Infinity");
  std::string digits = digitsOf(coefficient);
  const int adjusted = exponent + static_cast<int>(digits.size()) - 1;
  if (exponent > 0 || adjusted < -6) {
    if (digits.size() > 1) digits.insert(1, 1, '.');
    return concat(sign, digits, adjusted < 0 ? "E" : "E+", adjusted);
  }
  if (adjusted < 0) digits.insert(0, static_cast<size_t>(-adjusted), '0');
  if (exponent < 0) digits.insert(digits.end() + exponent, '.');
  return sign + digits;
}

double Decimal::toDouble() const {
  if (kind == Kind::NaN) return NAN;
  double size = HUGE_VAL;
  if (kind == Kind::Finite) {
    const std::string text = concat(digitsOf(coefficient), 'e', exponent);
    const bool outOfRange = std::from_chars(text.data(), text.data() + text.size(), size).ec != std::errc();
    if (outOfRange) size = exponent < 0 ? 0 : HUGE_VAL;
  }
  return negative ? -size : size;
}

std::optional<int64_t> Decimal::toInt() const {
  if (kind != Kind::Finite) return std::nullopt;
  const Decimal least = reduced();
  if (least.exponent < 0 || least.exponent + least.digitCount() > 19) return std::nullopt;
  const auto size = static_cast<Int128>(least.coefficient * powerOfTen(least.exponent));
  const Int128 number = negative ? -size : size;
  if (number < INT64_MIN || number > INT64_MAX) return std::nullopt;
  return static_cast<int64_t>(number);
}

int Decimal::digitCount() const {
  int count = 1;
  for (Uint128 power = 10; power <= coefficient; power *= 10) ++count;
  return count;
}

Decimal Decimal::reduced() const {
  Decimal least = *this;
  if (coefficient == 0) least.exponent = 0;
  for (; least.coefficient != 0 && least.coefficient % 10 == 0 && least.exponent < kMaxExponent; ++least.exponent) {
    least.coefficient /= 10;
  }
  return least;
}

}  // namespace mapfold
