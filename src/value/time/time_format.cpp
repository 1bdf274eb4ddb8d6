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
    if (isoYear_ && dialect_ == Dialect::Posix && toCivil(startOfIsoDay(*isoYear_, isoWeek_, 4)).year != *isoYear_)
      return std::nullopt;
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

  uint32_t nanos() const { return nanosOfFraction(fraction_); }

 private:
  void readFraction() {
    fraction_ = text_.rest().substr(0, text_.digitCount());
    fields_.millisOfHour += text_.fraction();
  }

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
      isoDay_ = (required(weekdayNamed(takeLetters(text_))) + 6) % 7 + 1;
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
      if (secondsTakeFraction_ && isDigit(text_.peek(1)) && text_.take('.')) readFraction();
    } else if (among(letter, "fL")) {
      readFraction();
    } else if (letter == 's') {
      epochSeconds_ = signedNumber(253'402'300'799);  // past the year 9999, it is a count in a finer unit
    } else {
      return false;
    }
    return true;
  }

  void readZonePart(char letter) {
    if (letter == 'Z' && dialect_ == Dialect::Mongo) {
      fields_.offset = signedNumber(int64_t{24} * 60) * kMillisPerMinute;
    } else if (fields_.offset && isAsciiLetter(text_.peek())) {
      takeLetters(text_);  // PST is also the Philippines', so the offset counts
    } else {
      fields_.offset = required(isAsciiLetter(text_.peek()) ? offsetNamed(takeLetters(text_)) : text_.offset());
    }
  }

  int64_t signedNumber(int64_t most) {
    text_.take('+');
    const std::string_view rest = text_.rest();
    int64_t value = 0;
    const auto [end, error] = std::from_chars(rest.begin(), rest.end(), value);
    text_.skip(static_cast<size_t>(end - rest.begin()));
    text_.require(error == std::errc() && value <= most && value >= -most);
    return text_.good() ? value : 0;
  }

  DateText text_;
  Dialect dialect_;
  bool secondsTakeFraction_;
  TimeFields fields_;
  std::string_view fraction_;
  std::optional<int> dayOfYear_;
  std::optional<int> isoYear_;
  int isoWeek_ = 1;
  int isoDay_ = 1;
  std::optional<int64_t> epochSeconds_;
};

struct FormatWriter {
  [[gnu::always_inline]] void operator()(char letter) {
    switch (letter) {
      case 'Y':
        return digits(year(time), 4);
      case 'G':
        return digits(year(thursdayOfWeek(local)), 4);
      case 'm':
        return digits(time.month, 2);
      case 'd':
        return digits(time.day, 2);
      case 'y':
        return digits(year(time) % 100, 2);
      case 'f':
        return digits(int64_t{time.millisecond} * 1000 + nanos / 1000, 6);
      case 'L':
      case 'j':
        return digits(timePart(local, time, letter), 3);
      case 'w':
      case 'u':
        return digits(letter == 'w' && dialect == Dialect::Posix ? time.weekday : timePart(local, time, letter), 1);
      case 'I':
        return digits((time.hour + 11) % 12 + 1, 2);
      case 'e':
        return number(time.day, time.day < 10 ? " " : "");
      case 'b':
      case 'h':
      case 'B':
        return text(kMonthNames.at(time.month - 1).substr(0, letter == 'B' ? kNone : 3));
      case 'a':
      case 'A':
        return text(kWeekdayNames.at(time.weekday).substr(0, letter == 'A' ? kNone : 3));
      case 'p':
        return text(time.hour < 12 ? "AM" : "PM");
      case 's':
        return number(floorDivide(millis, 1000));
      case 'z':
      case 'Z':
        return offset((local - millis) / kMillisPerMinute, letter == 'Z' && dialect == Dialect::Mongo);
      default:
        return digits(timePart(local, time, letter), 2);
    }
  }

  static int64_t year(const CivilTime& of) {
    if (of.year < 0 || of.year > 9999) throw Error("only a date in the years 0 to 9999 can be written as text");
    return of.year;
  }
  [[gnu::always_inline]] void offset(int64_t minutes, bool inMinutes) {
    if (inMinutes) return number(minutes);
    text(minutes < 0 ? "-" : "+");
    digits(std::abs(minutes / 60 * 100 + minutes % 60), 4);
  }
  [[gnu::always_inline]] void text(std::string_view part) { out = std::ranges::copy(part, out).out; }
  [[gnu::always_inline]] void number(int64_t whole, std::string_view before = "") { text(concat(before, whole)); }
  [[gnu::always_inline]] void digits(int64_t whole, int count) {
    auto rest = static_cast<uint32_t>(whole);
    for (int i = count - 1; i >= 0; --i, rest /= 10) out[i] = static_cast<char>('0' + (i == 0 ? rest : rest % 10));
    out += count;
  }

  const int64_t millis;
  const int64_t local;
  const uint32_t nanos;
  const CivilTime& time;
  const Dialect dialect;
  char* out;
};

}  // namespace

TimeFormat::TimeFormat(std::string_view format, Dialect dialect) : text_(format), dialect_(dialect) {
  addParts(format);
}

void TimeFormat::addParts(std::string_view format) {
  const std::string_view known = dialect_ == Dialect::Mongo ? "YmdHMSLjwuUVGbBzZ%" : "YymdeHIMSfLpbBhaAjwuUVGzZsFTDR%";
  for (size_t at = 0; at < format.size(); ++at) {
    const bool escaped = format[at] == '%';
    if (escaped && (at + 1 == format.size() || !among(format[at + 1], known))) {
      throw Error::usage(concat("a format has no ", printable(format.substr(at, 2)), ": its letters are ", known));
    }
    const char c = format[escaped ? ++at : at];
    if (!escaped || c == '%') {
      parts_.push_back({c, false});
      ++mostBytes_;
    } else if (!expansionOf(c).empty()) {
      addParts(expansionOf(c));
    } else {
      parts_.push_back({c, true});
      letters_.set(static_cast<size_t>(c));
      mostBytes_ += c == 's' ? 20 : among(c, "AB") ? 9 : 6;
      isOfDay_ = isOfDay_ && !among(c, "HIMSfLpzZs");
      hasFraction_ = hasFraction_ || among(c, "fL");
    }
  }
}

int TimeFormat::count(char letter) const {
  return static_cast<int>(
      std::ranges::count_if(parts_, [=](Part part) { return part.isLetter && part.character == letter; }));
}

std::optional<int64_t> TimeFormat::read(std::string_view text, const TimeZone& zone, uint32_t* nanos) const {
  FormatReader reader(text, dialect_, hasFraction_);
  for (const auto [character, isLetter] : parts_) reader(character, isLetter);
  if (nanos != nullptr) *nanos = reader.nanos();
  return reader.finish(zone);
}

std::string_view TimeFormat::write(int64_t millis, int64_t local, Arena& arena, uint32_t nanos) const {
  const CivilTime time = toCivil(local);
  char* const start = arena.allocate(mostBytes_);
  FormatWriter writer{millis, local, nanos, time, dialect_, start};
  for (const auto [character, isLetter] : parts_) {
    if (isLetter) {
      writer(character);
    } else {
      *writer.out++ = character;
    }
  }
  return {start, writer.out};
}

CivilTime thursdayOfWeek(int64_t local) {
  if (__builtin_add_overflow(local, (4 - toCivil(local).isoWeekday()) * kMillisPerDay, &local)) {
    throw Error("the result is outside the range of dates");
  }
  return toCivil(local);
}

int64_t startOfIsoDay(int year, int64_t week, int64_t day) {
  const int64_t fourth = daysSince1970(year, 1, 4).value_or(0) * kMillisPerDay;  // always in week 1
  return fourth + ((week - 1) * 7 + day - toCivil(fourth).isoWeekday()) * kMillisPerDay;
}

}  // namespace mapfold
