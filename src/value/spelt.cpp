#include "value/spelt.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "value/number/decimal.hpp"
#include "value/time/times.hpp"

namespace mapfold {
namespace {

/// The digits of an amount, without spaces around it, a currency or percent sign, and commas between thousands.
std::string bareAmount(std::string_view text) {
  std::string digits;
  const auto trim = [&text] {
    for (const std::string_view mark : {" ", "$", "€", "£", "¥", "₹", "%", " "}) {
      while (text.starts_with(mark)) text.remove_prefix(mark.size());
      while (text.ends_with(mark)) text.remove_suffix(mark.size());
    }
  };
  trim();
  if (text.starts_with('-')) {
    digits = '-';
    text.remove_prefix(1);
    trim();
  }
  for (size_t at = 0; at < text.size(); ++at) {
    const size_t groupEnd = std::min(text.find_first_not_of("0123456789", at + 1), text.size());
    if (text[at] != ',' || at == 0 || groupEnd != at + 4) digits += text[at];
  }
  return digits;
}

}  // namespace

OwnedValue speltBy(Value text) {
  constexpr size_t kLongest = 80;
  if (!text.isString() || text.size() > kLongest || std::ranges::none_of(text.bytes(), isDigit)) return {};
  const auto isWordLetter = [](char c) { return (c | 0x20) >= 'a' && (c | 0x20) <= 'z' && (c | 0x20) != 'e'; };
  if (std::ranges::none_of(text.bytes(), [&](char c) { return c == ':' || isWordLetter(c); })) {
    const auto decimal = Decimal::parse(bareAmount(text.bytes()));
    if (decimal && decimal->kind == Decimal::Kind::Finite) {
      const auto whole = decimal->toInt();
      return whole ? OwnedValue(*whole) : decimal->toValue();
    }
  }
  static const TimeZone kUtc;
  const auto millis = parseTime(text.bytes(), kUtc);
  return millis ? Value::date(*millis) : Value();
}

std::string explainSpelt(Value example, std::string_view path) {
  if (speltBy(example).type() == Type::Date) return concat("times stored as text: read them with time(", path, ')');
  return concat("numbers stored as text: read them with number(", path,
                "), or, if they have commas or currency signs, ", "with number(replace(", path, ", /[^-.0-9]/, \"\"))");
}

}  // namespace mapfold
