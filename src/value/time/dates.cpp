#include "value/time/dates.hpp"

#include <array>
#include <chrono>
#include <cinttypes>
#include <cstdio>
#include <cstdlib>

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
  std::array<char, 96> text{};
  const int length =
      std::snprintf(text.data(), text.size(), "%04" PRId64 "-%02d-%02dT%02d:%02d:%02d.%03d%06" PRIu32, time.year,
                    time.month, time.day, time.hour, time.minute, time.second, time.millisecond, nanos);
  const int zeros = nanos % 1000 != 0 ? 0 : nanos != 0 ? 3 : time.millisecond != 0 ? 6 : 10;
  const std::string_view clock(text.data(), static_cast<size_t>(length - zeros));
  if (minutes == 0) return concat(clock, 'Z');
  const int size = std::abs(minutes);
  return concat(clock, minutes < 0 ? '-' : '+', size / 600, size / 60 % 10, ':', size % 60 / 10, size % 10);
}

}  // namespace mapfold
