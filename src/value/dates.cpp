#include "value/dates.hpp"

#include <array>
#include <chrono>
#include <cinttypes>
#include <cstdio>

#include "base/text.hpp"

namespace mapfold {
namespace {

namespace chrono = std::chrono;

class DateText {
 public:
  explicit DateText(std::string_view text) : rest_(text) {}

  bool good() const { return good_ && rest_.empty(); }
  bool atDigit() const { return !rest_.empty() && isDigit(rest_[0]); }
  bool take(char c) {
    const bool found = rest_.starts_with(c);
    if (found) rest_.remove_prefix(1);
    return found;
  }
  void require(bool condition) { good_ &= condition; }
  int digits(size_t count, int most) {
    require(rest_.size() >= count);
    if (rest_.size() < count) return 0;
    int number = 0;
    for (size_t i = 0; i < count; ++i) {
      require(isDigit(rest_[i]));
      number = number * 10 + (rest_[i] & 15);
    }
    rest_.remove_prefix(count);
    require(number <= most);
    return number;
  }

  int64_t timeOfDay() {
    int64_t seconds = int64_t{digits(2, 23)} * 3600;
    if (take(':') || atDigit()) seconds += int64_t{digits(2, 59)} * 60;
    if (take(':') || atDigit()) seconds += digits(2, 60);
    int64_t millis = seconds * 1000;
    if (take('.') || take(',')) {
      require(atDigit());
      for (int64_t weight = 100; atDigit(); weight /= 10) millis += digits(1, 9) * weight;
    }
    return millis;
  }

  int64_t offset() {
    if (take('Z') || take('z')) return 0;
    take(' ');
    if (rest_ == "UTC") rest_ = {};
    const int sign = take('+') ? 1 : take('-') ? -1 : 0;
    if (sign == 0) return 0;
    int64_t minutes = int64_t{digits(2, 23)} * 60;
    if (take(':') || atDigit()) minutes += digits(2, 59);
    return sign * minutes * 60'000;
  }

 private:
  std::string_view rest_;
  bool good_ = true;
};

}  // namespace

CivilTime toCivil(int64_t millisSince1970) {
  // std::chrono's years end at 32767, but the calendar repeats every 400 years.
  constexpr int64_t kDaysPerEra = 146'097;
  const int64_t days = floorDivide(millisSince1970, kMillisPerDay);
  const int64_t era = floorDivide(days, kDaysPerEra);
  const chrono::sys_days day{chrono::days{days - era * kDaysPerEra}};
  const chrono::year_month_day date{day};
  const auto millis = static_cast<int>((millisSince1970 % kMillisPerDay + kMillisPerDay) % kMillisPerDay);
  return {.year = static_cast<int>(date.year()) + era * 400,
          .month = static_cast<int>(static_cast<unsigned>(date.month())),
          .day = static_cast<int>(static_cast<unsigned>(date.day())),
          .hour = millis / 3'600'000,
          .minute = millis / 60'000 % 60,
          .second = millis / 1000 % 60,
          .millisecond = millis % 1000,
          .weekday = static_cast<int>(chrono::weekday{day}.c_encoding()),
          .dayOfYear = static_cast<int>((day - chrono::sys_days{date.year() / 1 / 1}).count()) + 1};
}

[[gnu::flatten]] std::optional<int64_t> parseIsoDate(std::string_view text) {
  DateText reader(text);
  const int year = reader.digits(4, 9999);
  const bool dashes = reader.take('-');
  const int month = reader.digits(2, 12);
  reader.require(reader.take('-') == dashes);
  const chrono::year_month_day date = chrono::year{year} / month / reader.digits(2, 31);
  if (!date.ok()) return std::nullopt;
  int64_t millis = chrono::sys_days{date}.time_since_epoch().count() * kMillisPerDay;
  if (reader.take('T') || reader.take('t') || reader.take(' ')) {
    millis += reader.timeOfDay();
    millis -= reader.offset();
  }
  return reader.good() ? std::optional(millis) : std::nullopt;
}

std::optional<int64_t> parseOffset(std::string_view text) {
  DateText reader(text);
  const int64_t offset = reader.offset();
  return reader.good() && (text.starts_with('+') || text.starts_with('-')) ? std::optional(offset) : std::nullopt;
}

std::string formatIsoDate(int64_t millisSince1970) {
  const CivilTime time = toCivil(millisSince1970);
  std::array<char, 96> text{};
  const int length = std::snprintf(text.data(), text.size(), "%04" PRId64 "-%02d-%02dT%02d:%02d:%02d.%03d", time.year,
                                   time.month, time.day, time.hour, time.minute, time.second, time.millisecond);
  return concat(std::string_view(text.data(), static_cast<size_t>(length - (time.millisecond == 0 ? 4 : 0))), 'Z');
}

}  // namespace mapfold
