#include "value/json_tokens.hpp"

#include <unicode/utf16.h>
#include <unicode/utf8.h>

#include <array>
#include <charconv>

#include "base/text.hpp"
#include "value/decimal.hpp"

namespace mapfold {
namespace {

/// Adds digits to `number`, which wraps past 19 of them.
const char* readDigits(const char* at, const char* end, uint64_t& number) {
  for (; at != end && isDigit(*at); ++at) number = number * 10 + static_cast<uint64_t>(*at - '0');
  return at;
}

const char* readDecimal(const char* start, const char* end, Arena& arena, Value& number) {
  const auto decimal = Decimal::parse({start, end});
  if (!decimal) return nullptr;
  number = decimal->toValue(arena);
  return end;
}

/// The code unit of a \u escape, or -1.
int32_t readCodeUnit(const char* at, const char* end) {
  uint16_t unit = 0;
  if (end - at < 6 || at[0] != '\\' || at[1] != 'u') return -1;
  return std::from_chars(at + 2, at + 6, unit, 16).ptr == at + 6 ? unit : -1;
}

constexpr auto kEscapes = [] {
  std::array<char, 256> meanings{};
  constexpr std::string_view kPairs = "\"\"\\\\//b\bf\fn\nr\rt\t''";
  for (size_t i = 0; i < kPairs.size(); i += 2) meanings[static_cast<uint8_t>(kPairs[i])] = kPairs[i + 1];
  return meanings;
}();

}  // namespace

const char* readNumber(const char* start, const char* end, Arena& arena, Value& number) {
  static constexpr std::array<double, 20> kPowers = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,
                                                     1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19};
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
  } else if (at - first <= 20 && digits <= uint64_t{1} << 53) {
    // Both operands are exact, so one division rounds rightly.
    const double size = static_cast<double>(digits) / kPowers[static_cast<size_t>(at - point - 1)];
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

const char* unescape(std::string_view raw, bool shellSyntax, Arena& arena, std::string_view& text) {
  char* const out = arena.allocate(raw.size());
  size_t size = 0;
  for (size_t plain = 0; (plain = raw.find('\\')) != std::string_view::npos;) {
    size += raw.copy(out + size, plain);
    raw.remove_prefix(plain);
    const char meaning = raw.size() > 1 ? kEscapes[static_cast<uint8_t>(raw[1])] : '\0';
    if (meaning != '\0' && (meaning != '\'' || shellSyntax)) {
      out[size++] = meaning;
      raw.remove_prefix(2);
      continue;
    }
    UChar32 c = readCodeUnit(raw.begin(), raw.end());
    if (c < 0) return raw.data();
    raw.remove_prefix(6);
    if (U16_IS_SURROGATE(c)) {
      const int32_t trail = readCodeUnit(raw.begin(), raw.end());
      const bool paired = U16_IS_LEAD(c) && trail >= 0 && U16_IS_TRAIL(trail);
      c = paired ? U16_GET_SUPPLEMENTARY(c, trail) : 0xfffd;
      if (paired) raw.remove_prefix(6);
    }
    U8_APPEND_UNSAFE(reinterpret_cast<uint8_t*>(out), size, c);
  }
  text = {out, size + raw.copy(out + size, raw.size())};
  return nullptr;
}

}  // namespace mapfold
