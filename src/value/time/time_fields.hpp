#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <string_view>

#include "base/text.hpp"
#include "value/time/date_text.hpp"
#include "value/time/time_zone.hpp"

/// What the readers of times.hpp share.
namespace mapfold {

struct TimeFields {
  /// None if there is no such day or hour.
  std::optional<int64_t> toMoment(const TimeZone& zone) const;

  int year = 1970;
  int month = 1;
  int day = 1;
  int hour = 0;
  int64_t millisOfHour = 0;
  std::optional<bool> afternoon{};
  std::optional<int64_t> offset{};
};

inline std::string_view takeLetters(DateText& text) {
  size_t count = 0;
  while (isAsciiLetter(text.peek(count))) ++count;
  const std::string_view word = text.rest().substr(0, count);
  text.skip(count);
  return word;
}

/// The index of the name that is the word, or starts with its three or more letters. Case is ignored.
std::optional<int> indexOfName(std::string_view word, std::span<const std::string_view> names);
/// "PM" is true, and "AM" false.
std::optional<bool> halfOfDay(std::string_view word);
/// Of an abbreviation that has one meaning.
std::optional<int64_t> offsetNamed(std::string_view abbreviation);
/// As in POSIX: 69 is 1969, and 68 is 2068.
constexpr int fullYear(int lastDigits) { return lastDigits + (lastDigits < 69 ? 2000 : 1900); }

}  // namespace mapfold
