#include "value/spelt.hpp"

#include <algorithm>
#include <charconv>

#include "base/text.hpp"
#include "value/number/decimal.hpp"
#include "value/number/numeral.hpp"
#include "value/time/times.hpp"

namespace mapfold {
OwnedValue speltBy(Value text) {
  constexpr size_t kLongest = 80;
  if (!text.isString() || text.size() > kLongest || std::ranges::none_of(text.bytes(), isDigit)) return {};
  std::string_view written = text.bytes();
  if (int64_t whole = 0;
      written.size() < 19 && std::from_chars(written.begin(), written.end(), whole).ptr == written.end())
    return whole;
  if (written.ends_with('%')) written.remove_suffix(1);
  if (const Numeral amount = Numeral::ofAmount(written); amount.form() != Numeral::Form::None) {
    const bool byComma = !amount.fits('.') || (amount.form() == Numeral::Form::LonePoint && isNumberInDoubt(text));
    if (const auto decimal = Decimal::parse(amount.asJson(byComma ? ',' : '.'))) {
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
  return concat("numbers stored as text: read them with number(", path, ')');
}

}  // namespace mapfold
