#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "value/time/time_zone.hpp"

/// Times as programs write them. Each is read as milliseconds since 1970. Text with no offset is in the given zone.
namespace mapfold {

/// Reads a time that has one meaning: the year first, as in ISO 8601 with Go's or Java's suffix; a month's name with a
/// day and a year, as in mail, HTTP and web servers' logs; or `/Date(ms)/`. Other text is rejected at once.
std::optional<int64_t> parseTime(std::string_view text, const TimeZone& zone);

/// A layout such as "%d/%m/%Y". It does not own its text.
class TimeFormat {
 public:
  /// MongoDB has fewer letters than strptime, counts `%w` from 1, and has minutes in `%Z`.
  enum class Dialect { Posix, Mongo };

  /// An unknown letter is a usage error.
  TimeFormat(std::string_view format, Dialect dialect);

  /// None unless the whole text fits. What the format lacks is as on 1 January 1970 at midnight.
  std::optional<int64_t> read(std::string_view text, const TimeZone& zone) const;
  /// Appends a moment. Throws for a year outside 0 to 9999.
  void write(int64_t millis, const TimeZone& zone, std::string& out) const;
  bool has(char letter) const;

 private:
  std::string_view format_;
  Dialect dialect_;
};

/// The number that a letter of MongoDB's formats stands for: one of "YmdHMSLjwuUVG".
int64_t timePart(int64_t local, char letter);

/// The local time at which a day of an ISO week starts. The week and the day count from 1, and may pass their ends.
int64_t startOfIsoDay(int year, int64_t week, int64_t day);

/// From 0 (Sunday), by its English name or first three letters, in any case.
std::optional<int> weekdayNamed(std::string_view word);

}  // namespace mapfold
