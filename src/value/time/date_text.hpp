#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "base/text.hpp"
#include "value/time/dates.hpp"

namespace mapfold {

/// Reads the parts of a written time from left to right. A fault is remembered, so that callers test once.
class DateText {
 public:
  explicit DateText(std::string_view text) : rest_(text) {}

  bool good() const { return good_; }
  bool done() const { return good_ && rest_.empty(); }
  std::string_view rest() const { return rest_; }
  char peek(size_t ahead = 0) const { return ahead < rest_.size() ? rest_[ahead] : '\0'; }
  void skip(size_t count) { rest_.remove_prefix(count); }
  void require(bool condition) { good_ &= condition; }
  bool take(char c) {
    const bool found = rest_.starts_with(c);
    if (found) skip(1);
    return found;
  }

  size_t digitCount() const {
    size_t count = 0;
    while (isDigit(peek(count))) ++count;
    return count;
  }

  /// Exactly `count` digits.
  int digits(size_t count, int most) {
    require(rest_.size() >= count);
    if (rest_.size() < count) return 0;
    int number = 0;
    for (size_t i = 0; i < count; ++i) {
      require(isDigit(rest_[i]));
      number = number * 10 + (rest_[i] & 15);
    }
    skip(count);
    require(number <= most);
    return number;
  }

  /// The digits after a point, as milliseconds. Further ones are cut off, since BSON has no room for them.
  int fraction() {
    require(isDigit(peek()));
    int millis = 0;
    for (int weight = 100; isDigit(peek()); weight /= 10) millis += digits(1, 9) * weight;
    return millis;
  }

  /// ISO 8601's date, and its time of day if there is one, as a local time.
  int64_t isoDateAndTime(bool& hasTime) {
    const int year = digits(4, 9999);
    const bool dashes = take('-');
    const int month = digits(2, 12);
    require(take('-') == dashes);
    const auto days = daysSince1970(year, month, digits(2, 31));
    require(days.has_value());
    hasTime = good_ && (take('T') || take('t') || take(' '));
    int64_t seconds = days.value_or(0) * 86'400;
    if (!hasTime) return seconds * 1000;
    seconds += int64_t{digits(2, 23)} * 3600;
    if (take(':') || isDigit(peek())) seconds += int64_t{digits(2, 59)} * 60;
    // After hours or minutes, ISO 8601 and MongoDB disagree on what a point means, so it is left unread.
    if (!take(':') && !isDigit(peek())) return seconds * 1000;
    seconds += digits(2, 60);
    return seconds * 1000 + (take('.') || take(',') ? fraction() : 0);
  }

  /// "Z", "+01", "-0800" or "+05:30", in milliseconds.
  std::optional<int64_t> offset() {
    if (take('Z') || take('z')) return 0;
    const int sign = take('+') ? 1 : take('-') ? -1 : 0;
    if (sign == 0) return std::nullopt;
    int64_t minutes = int64_t{digits(2, 23)} * 60;
    if (take(':') || isDigit(peek())) minutes += digits(2, 59);
    return sign * minutes * 60'000;
  }

 private:
  std::string_view rest_;
  bool good_ = true;
};

/// Reads ISO 8601: a date, perhaps with a time after `T` or a space, perhaps with an offset. No offset means UTC.
/// Digits past the millisecond are cut off, since BSON has no room for them.
std::optional<int64_t> parseIsoDate(std::string_view text);

/// "+05:30", "-0800" or "+01", in milliseconds.
std::optional<int64_t> parseOffset(std::string_view text);

/// What a text that `parseTime` reads has past its millisecond, for `Value::date`.
uint32_t nanosPastMillisecond(std::string_view time);
/// The same of the digits after a second's point.
uint32_t nanosOfFraction(std::string_view digits);

}  // namespace mapfold
