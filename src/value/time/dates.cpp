#include "value/time/dates.hpp"

#include <array>
#include <chrono>
#include <cstdlib>

#include "base/digits.hpp"
#include "base/text.hpp"

namespace mapfold {

namespace chrono = std::chrono;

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

std::string formatIsoDate(int64_t millisSince1970, int64_t offset, uint32_t nanos) {
  // Old zones have offsets with seconds, which ISO 8601 cannot write.
  const int minutes = static_cast<int>(offset / kMillisPerMinute);
  int64_t local = 0;
  if (__builtin_add_overflow(millisSince1970, minutes * kMillisPerMinute, &local))
    return formatIsoDate(millisSince1970, 0, nanos);
  const CivilTime time = toCivil(local);
  std::array<char, 64> text;
  char* to = text.data();
  const auto write = [&to](char before, int64_t number, int width) {
    if (before != '\0') *to++ = before;
    for (int at = width; at-- > 0; number /= 10) to[at] = static_cast<char>('0' + number % 10);
    to += width;
  };
  // A minus takes one of the year's four places.
  int yearWidth = time.year < 0 ? 3 : 4;
  while (static_cast<uint64_t>(std::abs(time.year)) >= kPowersOfTen[yearWidth]) ++yearWidth;
  write(time.year < 0 ? '-' : '\0', std::abs(time.year), yearWidth);
  write('-', time.month, 2);
  write('-', time.day, 2);
  write('T', time.hour, 2);
  write(':', time.minute, 2);
  write(':', time.second, 2);
  if (time.millisecond != 0 || nanos != 0) write('.', time.millisecond, 3);
  if (nanos != 0) write('\0', nanos / 1000, 3);
  if (nanos % 1000 != 0) write('\0', nanos % 1000, 3);
  if (minutes == 0) *to++ = 'Z';
  const std::string_view clock(text.data(), to);
  if (minutes == 0) return std::string(clock);
  const int size = std::abs(minutes);
  return concat(clock, minutes < 0 ? '-' : '+', size / 600, size / 60 % 10, ':', size % 60 / 10, size % 10);
}

}  // namespace mapfold
