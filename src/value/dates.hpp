#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace mapfold {

inline constexpr int64_t kMillisPerDay = 86'400'000;

/// Rounds down. The divisor is positive.
constexpr int64_t floorDivide(int64_t number, int64_t divisor) {
  return number / divisor - (number % divisor < 0 ? 1 : 0);
}

/// A moment in UTC, in the Gregorian calendar.
struct CivilTime {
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

/// Reads ISO 8601: a date, perhaps with a time after `T` or a space, perhaps with an offset. No offset means UTC.
/// Digits past the millisecond are cut off, since BSON has no room for them.
std::optional<int64_t> parseIsoDate(std::string_view text);

/// "+05:30", "-0800" or "+01", in milliseconds.
std::optional<int64_t> parseOffset(std::string_view text);

/// "2024-02-29T23:59:59.999Z", with no fraction when it is zero.
std::string formatIsoDate(int64_t millisSince1970);

}  // namespace mapfold
