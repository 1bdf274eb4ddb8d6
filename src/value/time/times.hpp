#pragma once

#include <bitset>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/arena.hpp"
#include "value/time/dates.hpp"
#include "value/time/time_zone.hpp"

/// Times as programs write them. Each is read as milliseconds since 1970. Text with no offset is in the given zone.
namespace mapfold {

/// Reads a time that has one meaning: the year first, as in ISO 8601 with Go's or Java's suffix; a month's name with a
/// day and a year, as in mail, HTTP and web servers' logs; or `/Date(ms)/`. Other text is rejected at once.
std::optional<int64_t> parseTime(std::string_view text, const TimeZone& zone);

/// A layout such as "%d/%m/%Y", taken apart once.
class TimeFormat {
 public:
  /// MongoDB has fewer letters than strptime, counts `%w` from 1, and has minutes in `%Z`.
  enum class Dialect { Posix, Mongo };

  /// An unknown letter is a usage error.
  TimeFormat(std::string_view format, Dialect dialect);

  /// None unless the whole text fits. What the format lacks is as on 1 January 1970 at midnight.
  /// `nanos` gets what the time has past its millisecond.
  std::optional<int64_t> read(std::string_view text, const TimeZone& zone, uint32_t* nanos = nullptr) const;
  /// Takes a moment and its local time. Throws for a year outside 0 to 9999.
  std::string_view write(int64_t millis, int64_t local, Arena& arena, uint32_t nanos = 0) const;
  bool has(char letter) const { return letters_[static_cast<size_t>(letter)]; }
  int count(char letter) const;
  /// It writes all moments of a day alike.
  bool isOfDay() const { return isOfDay_; }
  const std::string& text() const { return text_; }

 private:
  struct Part {
    char character;
    bool isLetter;
  };

  void addParts(std::string_view format);

  std::string text_;
  Dialect dialect_;
  std::vector<Part> parts_;
  std::bitset<128> letters_;
  size_t mostBytes_ = 0;
  bool isOfDay_ = true;
  bool hasFraction_ = text_.find("%S.") != std::string::npos;
};

/// An ISO week belongs to the year of its Thursday.
CivilTime thursdayOfWeek(int64_t local);

/// The number that a letter of MongoDB's formats stands for: one of "YmdHMSLjwuUVG". `time` is that of `local`.
[[gnu::always_inline]] inline int64_t timePart(int64_t local, const CivilTime& time, char letter) {
  switch (letter) {
    case 'm':
      return time.month;
    case 'd':
      return time.day;
    case 'H':
      return time.hour;
    case 'M':
      return time.minute;
    case 'S':
      return time.second;
    case 'L':
      return time.millisecond;
    case 'j':
      return time.dayOfYear;
    case 'w':
      return time.weekday + 1;
    case 'u':
      return time.isoWeekday();
    case 'U':
      return (time.dayOfYear + 6 - time.weekday) / 7;
    case 'V':
      return (thursdayOfWeek(local).dayOfYear + 6) / 7;
    case 'G':
      return thursdayOfWeek(local).year;
    default:
      return time.year;
  }
}

/// The local time at which a day of an ISO week starts. The week and the day count from 1, and may pass their ends.
int64_t startOfIsoDay(int year, int64_t week, int64_t day);

/// From 0 (Sunday), by its English name or first three letters, in any case.
std::optional<int> weekdayNamed(std::string_view word);

}  // namespace mapfold
