#include "value/time/times.hpp"

#include <array>
#include <charconv>
#include <utility>

#include "base/text.hpp"
#include "value/time/date_text.hpp"
#include "value/time/time_fields.hpp"

namespace mapfold {
namespace {

/// Go repeats the zone after the offset, and may add its monotonic clock. Java names the zone in brackets.
bool isZoneSuffix(std::string_view rest) {
  if (rest.starts_with('[')) return rest.ends_with(']');
  rest = rest.substr(0, rest.find(" m="));
  const auto isZoneCharacter = [](char c) { return (c >= 'A' && c <= 'Z') || isDigit(c) || c == '+' || c == '-'; };
  return rest.size() > 2 && rest[0] == ' ' && rest != " AM" && rest != " PM" && rest != " BC" &&
         std::ranges::all_of(rest.substr(1), isZoneCharacter);
}

[[gnu::flatten]] std::optional<int64_t> readIso(std::string_view written, const TimeZone& zone) {
  DateText text(written);
  bool hasTime = false;
  const int64_t local = text.isoDateAndTime(hasTime);
  if (hasTime) text.take(' ');
  const auto offset = hasTime ? text.offset() : std::nullopt;
  if (text.done()) return offset ? local - *offset : zone.toUtc(local);
  return text.good() && offset && isZoneSuffix(text.rest()) ? std::optional(local - *offset) : std::nullopt;
}

/// .NET's. An offset after the number says where the time was taken, and does not move it.
std::optional<int64_t> readDotNet(std::string_view text) {
  constexpr std::string_view kStart = "/Date(";
  if (!text.starts_with(kStart) || !text.ends_with(")/")) return std::nullopt;
  const char* last = text.end() - 2;
  int64_t millis = 0;
  const auto [end, error] = std::from_chars(text.begin() + kStart.size(), last, millis);
  return error == std::errc() && (end == last || parseOffset({end, last})) ? std::optional(millis) : std::nullopt;
}

/// Reads parts that say by themselves what they are, in any order: names, a year of four digits, a clock, an offset.
/// Numbers are a month and a day only directly after a leading year.
class LooseReader {
 public:
  explicit LooseReader(std::string_view text) : text_(text) {}

  std::optional<int64_t> read(const TimeZone& zone) {
    if (text_.digitCount() == 4 && isDigit(text_.peek(5))) readNumericDate();
    while (text_.good() && !text_.done()) {
      const char c = text_.peek();
      if (isDigit(c)) {
        readNumber();
      } else if (isAsciiLetter(c)) {
        readWord(takeLetters(text_));
      } else if ((c == '+' || c == '-') && has(kClock) && isDigit(text_.peek(1))) {
        mark(kOffset);
        fields_.offset = text_.offset();
      } else if (c == '(' && fields_.offset && text_.rest().ends_with(')')) {
        text_.skip(text_.rest().size());
      } else {
        text_.require(std::string_view(" ,-/.:[]").find(c) != kNone);
        text_.skip(1);
      }
    }
    const bool whole = text_.good() && has(kYear) && has(kMonth) && has(kDay) && (has(kClock) || !has(kHalf));
    return whole && weekdayAgrees() ? fields_.toMoment(zone) : std::nullopt;
  }

 private:
  enum Part { kYear, kMonth, kDay, kWeekday, kClock, kHalf, kOffset, kZoneName };

  bool has(Part part) const { return (seen_ >> part & 1) != 0; }
  void mark(Part part) {
    text_.require(!has(part));
    seen_ |= 1U << part;
  }
  int shortNumber(int most) { return text_.digits(text_.digitCount() == 1 ? 1 : 2, most); }

  bool weekdayAgrees() const {
    const int64_t day = daysSince1970(fields_.year, fields_.month, fields_.day).value_or(0);
    return !has(kWeekday) || toCivil(day * kMillisPerDay).weekday == weekday_;
  }

  void readNumericDate() {
    fields_.year = text_.digits(4, 9999);
    const char separator = text_.peek();
    text_.require(text_.take('/') || text_.take('-') || text_.take('.'));
    fields_.month = shortNumber(12);
    text_.require(text_.take(separator));
    fields_.day = shortNumber(31);
    text_.require(text_.done() || text_.take(' ') || text_.take('T'));
    for (const Part part : {kYear, kMonth, kDay}) mark(part);
  }

  void readNumber() {
    const size_t count = text_.digitCount();
    // Only HTTP's old form has a short year, and its weekday tells it from the year-first ones.
    const bool shortYear = count == 2 && has(kWeekday) && has(kDay) && has(kMonth);
    if (count <= 2 && text_.peek(count) == ':') {
      readClock();
    } else if (count == 4 || shortYear) {
      mark(kYear);
      fields_.year = count == 4 ? text_.digits(4, 9999) : fullYear(text_.digits(2, 99));
    } else {
      mark(kDay);
      text_.require(count <= 2);
      fields_.day = shortNumber(31);
      const std::string_view ending = text_.rest().substr(0, 2);
      if (ending == "st" || ending == "nd" || ending == "rd" || ending == "th") text_.skip(2);
    }
  }

  void readClock() {
    mark(kClock);
    fields_.hour = shortNumber(23);
    text_.take(':');
    fields_.millisOfHour = text_.digits(2, 59) * kMillisPerMinute;
    if (text_.take(':')) {
      fields_.millisOfHour += int64_t{text_.digits(2, 60)} * 1000;
      if (isDigit(text_.peek(1)) && (text_.take('.') || text_.take(','))) fields_.millisOfHour += text_.fraction();
    }
    text_.require(!isDigit(text_.peek(text_.peek() == '.' ? 1 : 0)));
  }

  void readWord(std::string_view word) {
    if (const auto month = indexOfName(word, kMonthNames)) {
      mark(kMonth);
      fields_.month = *month + 1;
    } else if (const auto weekday = weekdayNamed(word)) {
      mark(kWeekday);
      weekday_ = *weekday;
      isMail_ = text_.peek() == ',';
    } else if (const auto afternoon = halfOfDay(word)) {
      mark(kHalf);
      fields_.afternoon = afternoon;
    } else if (word != "at") {
      // Elsewhere than in RFC 2822, CST is also China's.
      const auto offset = isMail_ && word == "CST" ? -6 * kMillisPerHour : offsetNamed(word);
      mark(kZoneName);
      text_.require(has(kClock) && (offset || has(kOffset)));
      if (!has(kOffset)) fields_.offset = offset;
    }
  }

  DateText text_;
  TimeFields fields_;
  unsigned seen_ = 0;
  int weekday_ = 0;
  bool isMail_ = false;
};

}  // namespace

std::optional<int64_t> TimeFields::toMoment(const TimeZone& zone) const {
  const auto days = daysSince1970(year, month, day);
  if (!days || (afternoon && hour > 12)) return std::nullopt;
  const int hours = afternoon ? hour % 12 + (*afternoon ? 12 : 0) : hour;
  const int64_t local = *days * kMillisPerDay + hours * kMillisPerHour + millisOfHour;
  return offset ? local - *offset : zone.toUtc(local);
}

std::optional<int> indexOfName(std::string_view word, std::span<const std::string_view> names) {
  const auto same = [](char left, char right) { return (left | 0x20) == (right | 0x20); };
  for (size_t i = 0; i < names.size() && word.size() >= 3; ++i) {
    if (std::ranges::equal(word, names[i].substr(0, word.size()), same)) return static_cast<int>(i);
  }
  return std::nullopt;
}

std::optional<int> weekdayNamed(std::string_view word) { return indexOfName(word, kWeekdayNames); }

std::optional<bool> halfOfDay(std::string_view word) {
  if (word == "PM" || word == "pm") return true;
  if (word == "AM" || word == "am") return false;
  return std::nullopt;
}

std::optional<int64_t> offsetNamed(std::string_view abbreviation) {
  static constexpr auto kHours = std::to_array<std::pair<std::string_view, int>>(
      {{"UTC", 0},  {"GMT", 0},  {"UT", 0},   {"Z", 0},     {"EST", -5},  {"EDT", -4},  {"CDT", -5}, {"MST", -7},
       {"MDT", -6}, {"PST", -8}, {"PDT", -7}, {"WET", 0},   {"WEST", 1},  {"CET", 1},   {"CEST", 2}, {"EET", 2},
       {"EEST", 3}, {"JST", 9},  {"HKT", 8},  {"AEST", 10}, {"AEDT", 11}, {"NZST", 12}, {"NZDT", 13}});
  for (const auto& [name, hours] : kHours) {
    if (name == abbreviation) return hours * kMillisPerHour;
  }
  return std::nullopt;
}

std::optional<int64_t> parseTime(std::string_view text, const TimeZone& zone) {
  constexpr size_t kShortest = 8;
  constexpr size_t kLongest = 100;
  if (text.size() < kShortest || text.size() > kLongest) return std::nullopt;
  if (text[0] == '/') return readDotNet(text);
  if (const auto millis = isDigit(text[2]) ? readIso(text, zone) : std::nullopt) return millis;
  return LooseReader(text).read(zone);
}

}  // namespace mapfold
