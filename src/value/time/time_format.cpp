#include <algorithm>
#include <charconv>
#include <cstdlib>

#include "mapfold/error.hpp"
#include "value/time/time_fields.hpp"
#include "value/time/times.hpp"

namespace mapfold {
namespace {

using Dialect = TimeFormat::Dialect;

bool among(char letter, std::string_view letters) { return letters.find(letter) != std::string_view::npos; }

/// What a letter is short for, or nothing.
std::string_view expansionOf(char letter) {
  return letter == 'F'   ? "%Y-%m-%d"
         : letter == 'T' ? "%H:%M:%S"
         : letter == 'D' ? "%m/%d/%y"
         : letter == 'R' ? "%H:%M"
                         : "";
}

/// Calls `visit(character, isLetter)` for each part of a valid format.
template <class Visit>
void forEachPart(std::string_view format, Visit& visit) {
  for (size_t at = 0; at < format.size(); ++at) {
    const bool escaped = format[at] == '%';
    const char c = format[escaped ? ++at : at];
    if (const std::string_view expansion = escaped ? expansionOf(c) : ""; !expansion.empty()) {
      forEachPart(expansion, visit);
    } else {
      visit(c, escaped && c != '%');
    }
  }
}

class FormatReader {
 public:
  FormatReader(std::string_view text, Dialect dialect, bool formatHasFraction)
      : text_(text), dialect_(dialect), secondsTakeFraction_(dialect == Dialect::Posix && !formatHasFraction) {}

  void operator()(char c, bool isLetter) {
    if (isLetter) {
      if (!readDatePart(c) && !readClockPart(c)) readZonePart(c);
    } else if (c == ' ' && dialect_ == Dialect::Posix) {
      skipSpaces();
    } else {
      text_.require(text_.take(c));
    }
  }

  std::optional<int64_t> finish(const TimeZone& zone) {
    if (!text_.done()) return std::nullopt;
    if (epochSeconds_) return *epochSeconds_ * 1000 + fields_.millisOfHour;
    if (isoYear_ || dayOfYear_) {
      const CivilTime day =
          toCivil(isoYear_ ? startOfIsoDay(*isoYear_, isoWeek_, isoDay_)
                           : (daysSince1970(fields_.year, 1, 1).value_or(0) + *dayOfYear_ - 1) * kMillisPerDay);
      if (!isoYear_ && day.year != fields_.year) return std::nullopt;
      fields_.year = static_cast<int>(day.year);
      fields_.month = day.month;
      fields_.day = day.day;
    }
    return fields_.toMoment(zone);
  }

 private:
  void skipSpaces() {
    while (text_.take(' ') || text_.take('\t')) {
    }
  }

  int number(size_t mostDigits, int least, int most) {
    if (dialect_ == Dialect::Posix) skipSpaces();
    const int value = text_.digits(std::clamp<size_t>(text_.digitCount(), 1, mostDigits), most);
    text_.require(value >= least);
    return value;
  }

  int sixtieths(int most) { return dialect_ == Dialect::Mongo ? text_.digits(2, most) : number(2, 0, most); }

  template <class T>
  T required(std::optional<T> value) {
    text_.require(value.has_value());
    return value.value_or(T{});
  }

  bool readDatePart(char letter) {
    if (letter == 'Y') {
      fields_.year = dialect_ == Dialect::Posix ? text_.digits(4, 9999) : number(4, 0, 9999);
    } else if (letter == 'y') {
      fields_.year = fullYear(text_.digits(2, 99));
    } else if (letter == 'm') {
      fields_.month = number(2, 1, 12);
    } else if (among(letter, "bBh")) {
      fields_.month = required(indexOfName(takeLetters(text_), kMonthNames)) + 1;
    } else if (among(letter, "de")) {
      fields_.day = number(2, 1, 31);
    } else if (among(letter, "aA")) {
      required(weekdayNamed(takeLetters(text_)));
    } else if (letter == 'j') {
      dayOfYear_ = dialect_ == Dialect::Posix ? number(3, 1, 366) : number(3, 0, 365) + 1;
    } else if (letter == 'G') {
      isoYear_ = number(4, 0, 9999);
    } else if (letter == 'V') {
      isoWeek_ = number(2, 1, 53);
    } else if (letter == 'u') {
      isoDay_ = number(1, 1, 7);
    } else {
      return false;
    }
    return true;
  }

  bool readClockPart(char letter) {
    if (among(letter, "HI")) {
      fields_.hour = letter == 'H' ? number(2, 0, 23) : number(2, 1, 12);
    } else if (letter == 'p') {
      fields_.afternoon = required(halfOfDay(takeLetters(text_)));
    } else if (letter == 'M') {
      fields_.millisOfHour += sixtieths(59) * kMillisPerMinute;
    } else if (letter == 'S') {
      fields_.millisOfHour += int64_t{sixtieths(60)} * 1000;
      if (secondsTakeFraction_ && isDigit(text_.peek(1)) && text_.take('.')) fields_.millisOfHour += text_.fraction();
    } else if (among(letter, "fL")) {
      fields_.millisOfHour += text_.fraction();
    } else if (letter == 's') {
      epochSeconds_ = signedNumber<int64_t>(INT64_MAX / 2000);
    } else {
      return false;
    }
    return true;
  }

  void readZonePart(char letter) {
    if (letter == 'Z' && dialect_ == Dialect::Mongo) {
      fields_.offset = signedNumber<int64_t>(24 * 60) * kMillisPerMinute;
    } else {
      fields_.offset = required(isAsciiLetter(text_.peek()) ? offsetNamed(takeLetters(text_)) : text_.offset());
    }
  }

  template <class Integer>
  Integer signedNumber(Integer most) {
    text_.take('+');
    const std::string_view rest = text_.rest();
    Integer value = 0;
    const auto [end, error] = std::from_chars(rest.begin(), rest.end(), value);
    text_.skip(static_cast<size_t>(end - rest.begin()));
    text_.require(error == std::errc() && value <= most && value >= -most);
    return text_.good() ? value : 0;
  }

  DateText text_;
  Dialect dialect_;
  bool secondsTakeFraction_;
  TimeFields fields_;
  std::optional<int> dayOfYear_;
  std::optional<int> isoYear_;
  int isoWeek_ = 1;
  int isoDay_ = 1;
  std::optional<int64_t> epochSeconds_;
};

void appendPadded(int64_t number, size_t width, std::string& out, char filler = '0') {
  const std::string digits = std::to_string(number);
  out.append(width - std::min(width, digits.size()), filler).append(digits);
}

struct FormatWriter {
  void operator()(char c, bool isLetter) {
    const int64_t minutes = (local - millis) / kMillisPerMinute;
    if (!isLetter) {
      out += c;
    } else if (among(c, "bBhaA")) {
      const std::string_view name = among(c, "aA") ? kWeekdayNames.at(time.weekday) : kMonthNames.at(time.month - 1);
      out += among(c, "AB") ? name : name.substr(0, 3);
    } else if (c == 'p') {
      out += time.hour < 12 ? "AM" : "PM";
    } else if (c == 's' || (c == 'Z' && dialect == Dialect::Mongo)) {
      out += std::to_string(c == 's' ? floorDivide(millis, 1000) : minutes);
    } else if (among(c, "zZ")) {
      appendPadded(std::abs(minutes / 60 * 100 + minutes % 60), 4, out += minutes < 0 ? '-' : '+');
    } else {
      const size_t width = c == 'f' ? 6 : among(c, "YG") ? 4 : among(c, "Lj") ? 3 : among(c, "wu") ? 1 : 2;
      appendPadded(numberFor(c), width, out, c == 'e' ? ' ' : '0');
    }
  }

  int64_t numberFor(char letter) const {
    if (letter == 'y') return numberFor('Y') % 100;
    if (letter == 'e') return time.day;
    if (letter == 'I') return (time.hour + 11) % 12 + 1;
    if (letter == 'f') return int64_t{time.millisecond} * 1000;
    if (letter == 'w' && dialect == Dialect::Posix) return time.weekday;
    const int64_t part = timePart(local, letter);
    if (among(letter, "YG") && (part < 0 || part > 9999)) {
      throw Error("only a date in the years 0 to 9999 can be written as text");
    }
    return part;
  }

  int64_t millis;
  int64_t local;
  CivilTime time;
  Dialect dialect;
  std::string& out;
};

/// An ISO week belongs to the year of its Thursday.
CivilTime thursdayOfWeek(int64_t local, const CivilTime& time) {
  if (__builtin_add_overflow(local, (4 - time.isoWeekday()) * kMillisPerDay, &local)) {
    throw Error("the result is outside the range of dates");
  }
  return toCivil(local);
}

}  // namespace

TimeFormat::TimeFormat(std::string_view format, Dialect dialect) : format_(format), dialect_(dialect) {
  const std::string_view letters = dialect == Dialect::Mongo ? "YmdHMSLjwuUVGbBzZ%" : "YymdeHIMSfLpbBhaAjwuUVGzZsFTDR%";
  for (size_t at = 0; (at = format.find('%', at)) != std::string_view::npos; at += 2) {
    if (at + 1 < format.size() && among(format[at + 1], letters)) continue;
    throw Error::usage(concat("a format has no ", printable(format.substr(at, 2)), ": its letters are ", letters));
  }
}

bool TimeFormat::has(char letter) const {
  bool found = false;
  auto look = [&](char c, bool isLetter) { found = found || (isLetter && c == letter); };
  forEachPart(format_, look);
  return found;
}

std::optional<int64_t> TimeFormat::read(std::string_view text, const TimeZone& zone) const {
  FormatReader reader(text, dialect_,
                      format_.find("%f") != std::string_view::npos || format_.find("%L") != std::string_view::npos ||
                          format_.find("%S.") != std::string_view::npos);
  forEachPart(format_, reader);
  return reader.finish(zone);
}

void TimeFormat::write(int64_t millis, const TimeZone& zone, std::string& out) const {
  const int64_t local = zone.toLocal(millis);
  FormatWriter writer{millis, local, toCivil(local), dialect_, out};
  forEachPart(format_, writer);
}

int64_t timePart(int64_t local, char letter) {
  const CivilTime time = toCivil(local);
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
      return (thursdayOfWeek(local, time).dayOfYear + 6) / 7;
    case 'G':
      return thursdayOfWeek(local, time).year;
    default:
      return time.year;
  }
}

int64_t startOfIsoDay(int year, int64_t week, int64_t day) {
  const int64_t fourth = daysSince1970(year, 1, 4).value_or(0) * kMillisPerDay;  // always in week 1
  return fourth + ((week - 1) * 7 + day - toCivil(fourth).isoWeekday()) * kMillisPerDay;
}

}  // namespace mapfold
