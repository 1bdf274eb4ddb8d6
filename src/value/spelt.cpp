#include "value/spelt.hpp"

#include <algorithm>

#include "base/parse_all.hpp"
#include "base/text.hpp"
#include "value/number/numeral.hpp"
#include "value/strictness.hpp"
#include "value/time/date_text.hpp"
#include "value/time/time_fields.hpp"
#include "value/time/times.hpp"
#include "value/values.hpp"

namespace mapfold {
namespace {

template <class Number>
Value wholeTextAs(std::string_view text) {
  const auto number = parseAll<Number>(text);
  return number ? Value(*number) : Value();
}

Value speltNumber(Value text) {
  std::string_view written = text.bytes();
  if (const Value whole = wholeTextAs<int64_t>(written); whole.exists()) return whole;
  if (isAsciiLetter(written.back())) return {};
  if (written.ends_with('%')) written.remove_suffix(1);
  const Numeral amount = Numeral::ofAmount(written);
  if (amount.form() == Numeral::Form::None) return {};
  const bool byComma = !amount.fits('.') || (amount.form() == Numeral::Form::LonePoint && isNumberInDoubt(text));
  const std::string plain = amount.asJson(byComma ? ',' : '.');
  const Value whole = wholeTextAs<int64_t>(plain);
  return whole.exists() ? whole : wholeTextAs<double>(plain);
}

Value speltTime(std::string_view text) {
  const auto millis = parseTime(text, Strictness::current().zone);
  return millis ? Value::date(*millis, nanosPastMillisecond(text)) : Value();
}

bool startsWithIsoDate(std::string_view text) { return text.size() >= 10 && text[4] == '-' && text[7] == '-'; }

/// They differ only in digits.
bool haveSameLayout(std::string_view left, std::string_view right) {
  if (left.size() < 8)
    return std::ranges::equal(left, right, [](char a, char b) { return a == b || (isDigit(a) && isDigit(b)); });
  if (left.size() != right.size()) return false;
  uint64_t differences = 0;
  for (size_t next = 0; next < left.size(); next += 8) {
    const size_t at = std::min(next, left.size() - 8);
    const auto word = loadBytes<uint64_t>(left.data() + at);
    const uint64_t others = (((word >> 4 & 0x0f * kEveryByte) ^ 3 * kEveryByte) + 0x0f * kEveryByte) >> 4 & kEveryByte;
    differences |= (word ^ loadBytes<uint64_t>(right.data() + at)) & (others * 0x0f | 0xf0 * kEveryByte);
  }
  return differences == 0;
}

}  // namespace

std::optional<YearLastDate> YearLastDate::of(std::string_view written) {
  DateText text(written);
  YearLastDate date;
  const auto number = [&text](int most) { return text.digits(text.digitCount() == 1 ? 1 : 2, most); };
  date.first = number(31);
  date.separator = text.peek();
  text.require(text.take('/') || text.take('-') || text.take('.'));
  date.second = number(31);
  text.require(text.take(date.separator));
  // With points or dashes, a short year is more likely the end of a version.
  date.hasShortYear = date.separator == '/' && text.digitCount() == 2;
  date.year = date.hasShortYear ? fullYear(text.digits(2, 99)) : text.digits(4, 9999);
  date.clock = text.rest();
  return text.good() && !isDigit(text.peek()) ? std::optional(date) : std::nullopt;
}

Spelt::Spelt(Value value) {
  if (value.isNumber() && !isNaN(value)) readings_.fill(value.type() == Type::Decimal ? value.asDouble() : value);
  if (value.type() == Type::Date) readings_.fill(value);
  if (!value.isString() || !maySpell(value.bytes())) return;
  const std::string_view text = value.bytes();
  if (const auto date = YearLastDate::of(text)) {
    const std::string_view clock = date->clock.substr(date->clock.starts_with(',') ? 1 : 0);
    readings_ = {speltTime(concat(date->year, '/', date->first, '/', date->second, clock)),
                 speltTime(concat(date->year, '/', date->second, '/', date->first, clock))};
    // Only where the day comes first are there points.
    if (date->separator == '.') readings_[0] = readings_[1];
    hasOneReading_ = date->separator == '.';
    return;
  }
  const Value number = startsWithIsoDate(text) ? Value() : speltNumber(value);
  readings_.fill(number.exists() ? number : speltTime(text));
}

bool startsLikeSpelt(std::string_view text) {
  constexpr size_t kLongest = 80;
  if (text.empty() || text.size() > kLongest) return false;
  if (isDigit(text[0])) return true;
  if (isAsciiLetter(text[0]) && !text.starts_with("R$")) {
    if (text.size() < 8) return false;
    constexpr auto kStarts = [] {
      std::array<uint32_t, kMonthNames.size() + kWeekdayNames.size()> starts{};
      const auto startOf = [](std::string_view name) -> uint32_t {
        return name[0] | name[1] << 8 | name[2] << 16 | 0x20;
      };
      std::ranges::transform(kWeekdayNames, std::ranges::transform(kMonthNames, starts.begin(), startOf).out, startOf);
      return starts;
    }();
    if (std::ranges::count(kStarts, (loadBytes<uint32_t>(text.data()) | 0x202020) & 0xffffff) == 0) return false;
  }
  return std::ranges::any_of(text, isDigit);
}

bool haveSortableLayout(std::string_view left, std::string_view right) {
  if (left.empty() || !isDigit(left[0]) || !haveSameLayout(left, right)) return false;
  if (!startsWithIsoDate(left))
    return std::ranges::count_if(left, isDigit) + (left.find('.') != kNone ? 1 : 0) == std::ssize(left);
  if (left.back() == 'Z') return true;
  size_t offset = std::min<size_t>(left.size(), 16);
  while (offset < left.size() && (isDigit(left[offset]) || left[offset] == ':' || left[offset] == '.')) ++offset;
  return left.substr(offset) == right.substr(offset) && (left.back() | 0x20) != 'm';  // 12 PM is before 01 PM
}

Spelt::Readings readingsWithGreater(Value first, Value second) {
  if (first.isString() && second.isString() && haveSortableLayout(first.bytes(), second.bytes())) {
    return first.bytes() > second.bytes() ? Spelt::kAllReadings : 0;
  }
  const Spelt left(first);
  const Spelt right(left.exists() ? second : Value());
  Spelt::Readings readings = 0;
  for (size_t i = 0; i < Spelt::kReadings; ++i) {
    if (right[i].exists() && typeRank(left[i].type()) == typeRank(right[i].type()) && left[i] > right[i])
      readings |= 1U << i;
  }
  return readings;
}

}  // namespace mapfold
