#include "value/json/json_tokens.hpp"

#include <bit>
#include <charconv>

#include "base/digits.hpp"
#include "base/text.hpp"
#include "value/number/decimal.hpp"

namespace mapfold {
namespace {

/// Adds digits to `number`, which wraps past 19 of them.
[[gnu::always_inline]] inline const char* readDigits(const char* at, const char* end, uint64_t& number) {
  while (end - at >= 8) {
    const auto word = loadBytes<uint64_t>(at);
    const int count = leadingDigits(word);
    if (count != 0) number = number * kPowersOfTen[count] + digitsValue(word, count);
    if (count != 8) return at + count;
    at += 8;
  }
  for (; at != end && isDigit(*at); ++at) number = number * 10 + static_cast<uint64_t>(*at - '0');
  return at;
}

/// The double nearest to `dividend / 10^places`, for up to 18 places: so the divisor is an exact double.
double shiftPoint(uint64_t dividend, size_t places) {
  const uint64_t divisor = kPowersOfTen[places];
  if (dividend <= uint64_t{1} << 53) return static_cast<double>(dividend) / static_cast<double>(divisor);
  // The quotient has 62 or 63 bits, and its last says whether anything remains: all that rounding needs to know.
  const int up = std::countl_zero(dividend);
  const int down = std::countl_zero(divisor);
  const Uint128 scaled = Uint128{dividend << up} << 62;
  auto quotient = static_cast<uint64_t>(scaled / (divisor << down));
  quotient |= quotient * (divisor << down) != static_cast<uint64_t>(scaled) ? 1 : 0;
  const auto scale = std::bit_cast<double>(static_cast<uint64_t>(1023 + down - up - 62) << 52);
  return static_cast<double>(static_cast<int64_t>(quotient)) * scale;
}

const char* readDecimal(const char* start, const char* end, Arena& arena, Value& number) {
  const auto decimal = Decimal::parse({start, end});
  if (!decimal) return nullptr;
  number = decimal->toValue(arena);
  return end;
}

}  // namespace

const char* readNumber(const char* start, const char* end, Arena& arena, Value& number) {
  const bool negative = start != end && *start == '-';
  const char* first = start + (negative ? 1 : 0);
  uint64_t digits = 0;
  const char* point = readDigits(first, end, digits);
  if (point == first || (*first == '0' && point - first > 1)) return nullptr;
  const char* at = point;
  if (at != end && *at == '.' && (at = readDigits(point + 1, end, digits)) == point + 1) return nullptr;

  if (at != end && (*at == 'e' || *at == 'E')) {
    const char* exponent = at + (end - at > 1 && (at[1] == '-' || at[1] == '+') ? 2 : 1);
    if ((at = readDigits(exponent, end, digits)) == exponent) return nullptr;
  } else if (at == point) {
    if (at - first > 19 || digits > uint64_t{INT64_MAX} + (negative ? 1 : 0)) {
      return readDecimal(start, at, arena, number);
    }
    number = static_cast<int64_t>(negative ? 0 - digits : digits);
    return at;
  } else if (at - first <= 20) {
    const double size = shiftPoint(digits, static_cast<size_t>(at - point - 1));
    number = negative ? -size : size;
    return at;
  }
  double real = 0;
  if (std::from_chars(start, at, real).ec != std::errc()) return readDecimal(start, at, arena, number);
  number = real;
  return at;
}

std::optional<Value> parseNumber(std::string_view text, Arena& arena) {
  Value number;
  if (text.empty() || readNumber(text.begin(), text.end(), arena, number) != text.end()) return std::nullopt;
  return number;
}

}  // namespace mapfold
