#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

/// The Gregorian calendar, and ISO 8601.
namespace mapfold {

inline constexpr int64_t kMillisPerMinute = 60'000;
inline constexpr int64_t kMillisPerHour = 3'600'000;
inline constexpr int64_t kMillisPerDay = 86'400'000;

inline constexpr std::array<std::string_view, 12> kMonthNames = {"January",   "February", "March",    "April",
                                                                 "May",       "June",     "July",     "August",
                                                                 "September", "October",  "November", "December"};
inline constexpr std::array<std::string_view, 7> kWeekdayNames = {"Sunday",   "Monday", "Tuesday", "Wednesday",
                                                                  "Thursday", "Friday", "Saturday"};

/// Rounds down. The divisor is positive.
template <class Integer>
constexpr Integer floorDivide(Integer number, int64_t divisor) {
  return number / divisor - (number % divisor < 0 ? 1 : 0);
}

struct CivilTime {
  /// 1 (Monday) to 7.
  int isoWeekday() const { return (weekday + 6) % 7 + 1; }

  int64_t year;
  int month;  ///< 1 to 12
  int day;    ///< 1 to 31
  int hour;
  int minute;
  int second;
  int millisecond;
  int weekday;    ///< 0 is Sunday
  int dayOfYear;  ///< from 1
};

CivilTime toCivil(int64_t millisSince1970);

/// None if there is no such day. The year has four digits at most.
inline std::optional<int64_t> daysSince1970(int year, int month, int day) {
  const std::chrono::year_month_day date = std::chrono::year{year} / month / day;
  if (!date.ok()) return std::nullopt;
  return std::chrono::sys_days{date}.time_since_epoch().count();
}

/// "2024-02-29T23:59:59.999Z", with no fraction when it is zero. With an offset, the local time and then "+01:00".
std::string formatIsoDate(int64_t millisSince1970, int64_t offset = 0, uint32_t nanos = 0);

}  // namespace mapfold
