#include <algorithm>
#include <array>
#include <chrono>

#include "base/text.hpp"
#include "query/arithmetic.hpp"
#include "query/operators.hpp"
#include "value/dates.hpp"
#include "value/values.hpp"

/// The date operators of `$expr`. A time zone is a fixed offset, so local time is UTC plus a number.
namespace mapfold {
namespace {

constexpr int64_t kMillisPerMinute = 60'000;

Int128 floorDivide(Int128 number, int64_t divisor) { return number / divisor - (number % divisor < 0 ? 1 : 0); }

int64_t inRange(Int128 millis) {
  if (millis < INT64_MIN || millis > INT64_MAX) throw Error("the result is outside the range of dates");
  return static_cast<int64_t>(millis);
}

/// In milliseconds east of UTC.
int64_t offsetOf(Value zone) {
  if (isOmitted(zone) || zone == "UTC" || zone == "GMT" || zone == "Etc/UTC" || zone == "Z") return 0;
  const std::string_view text = textOperand(zone);
  const bool signedDigits = text.starts_with('+') || text.starts_with('-');
  if (const auto midnight = signedDigits ? parseIsoDate(concat("1970-01-01T00:00", text)) : std::nullopt) {
    return -*midnight;
  }
  throw Error(concat("the time zone \"", printable(shortened(text)),
                     "\" is not supported: use UTC or an offset, such as +05:30"));
}

int64_t localMillis(Value date, int64_t offset) {
  const auto millis = momentOf(date);
  if (!millis) {
    throw Error(concat(wrongOperand("a date", date).what(), date.isString() ? ": convert it with $toDate" : ""));
  }
  return inRange(Int128{*millis} + offset);
}

// Parts

int isoWeekday(const CivilTime& time) { return (time.weekday + 6) % 7 + 1; }

/// An ISO week belongs to the year of its Thursday.
CivilTime thursdayOfWeek(int64_t millis) {
  return toCivil(inRange(Int128{millis} + (4 - isoWeekday(toCivil(millis))) * kMillisPerDay));
}

/// By its letter in a format.
std::optional<int64_t> partOf(int64_t millis, char letter) {
  const CivilTime time = toCivil(millis);
  switch (letter) {
    case 'Y':
      return time.year;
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
      return isoWeekday(time);
    case 'U':
      return (time.dayOfYear + 6 - time.weekday) / 7;
    case 'V':
      return (thursdayOfWeek(millis).dayOfYear + 6) / 7;
    case 'G':
      return thursdayOfWeek(millis).year;
    default:
      return std::nullopt;
  }
}

template <char Letter>
Value datePart(Operands operands, Arena& /*arena*/) {
  if (operands[0].isNull()) return nullptr;
  const int64_t local = localMillis(operands[0], anyNull(operands) ? 0 : offsetOf(operands[1]));
  if (anyNull(operands)) return nullptr;
  const int64_t part = partOf(local, Letter).value_or(0);
  return Letter == 'G' ? Value::fromBits(Type::Int64, part) : Value(part);
}

// Text

std::string padded(int64_t number, size_t width) {
  const std::string digits = std::to_string(number);
  return std::string(width - std::min(width, digits.size()), '0') + digits;
}

std::string formatPart(int64_t local, int64_t offset, char letter) {
  static constexpr std::array<std::string_view, 12> kMonths = {"January",   "February", "March",    "April",
                                                               "May",       "June",     "July",     "August",
                                                               "September", "October",  "November", "December"};
  const int64_t minutes = offset / kMillisPerMinute;
  if (letter == '%') return "%";
  if (letter == 'Z') return std::to_string(minutes);
  if (letter == 'z') return concat(minutes < 0 ? '-' : '+', padded(std::abs(minutes / 60 * 100 + minutes % 60), 4));
  if (letter == 'b' || letter == 'B') {
    return std::string(kMonths.at(toCivil(local).month - 1).substr(0, letter == 'b' ? 3 : std::string_view::npos));
  }
  const auto part = partOf(local, letter);
  if (!part) throw Error(concat("a format has no %", printable({&letter, 1})));
  if (*part < 0 || *part > 9999) throw Error("only a date in the years 0 to 9999 can be written as text");
  const auto among = [letter](std::string_view letters) { return letters.find(letter) != std::string_view::npos; };
  return padded(*part, among("YG") ? 4 : among("Lj") ? 3 : among("wu") ? 1 : 2);
}

std::string_view formatDate(int64_t local, int64_t offset, std::string_view format, Arena& arena) {
  std::string text;
  for (size_t at = 0; at < format.size(); ++at) {
    if (format[at] != '%') {
      text += format[at];
    } else if (++at < format.size()) {
      text += formatPart(local, offset, format[at]);
    } else {
      throw Error("a format ends with %");
    }
  }
  return arena.copy(text);
}

constexpr std::string_view kIsoFormat = "%Y-%m-%dT%H:%M:%S.%LZ";

Value dateToString(Operands operands, Arena& arena) {
  const Value date = operands[0];
  const Value format = operands[1];
  const Value zone = operands[2];
  const Value onNull = operands[3];
  const int64_t offset = zone.isNull() ? 0 : offsetOf(zone);
  const std::string_view layout =
      format.isNull() ? kIsoFormat.substr(0, kIsoFormat.size() - (offset != 0 ? 1 : 0)) : textOperand(format);
  if (date.isNull()) return isOmitted(onNull) ? nullptr : onNull;
  if (anyNull(operands.first(3))) return nullptr;
  return formatDate(localMillis(date, offset), offset, layout, arena);
}

Value dateFromString(Operands operands, Arena& /*arena*/) {
  if (operands[0].isNull()) return isOmitted(operands[2]) ? nullptr : operands[2];
  return orOnError(operands[1], [&] { return dateFromText(textOperand(operands[0])); });
}

// Arithmetic

/// So many months or so many milliseconds.
struct Unit {
  std::string_view name;
  int64_t months;
  int64_t millis;
};

const Unit& unitOf(Value name) {
  static constexpr auto kUnits = std::to_array<Unit>({{"year", 12, 0},
                                                      {"quarter", 3, 0},
                                                      {"month", 1, 0},
                                                      {"week", 0, 7 * kMillisPerDay},
                                                      {"day", 0, kMillisPerDay},
                                                      {"hour", 0, 60 * kMillisPerMinute},
                                                      {"minute", 0, kMillisPerMinute},
                                                      {"second", 0, 1000},
                                                      {"millisecond", 0, 1}});
  const auto* unit = std::ranges::find(kUnits, textOperand(name), &Unit::name);
  if (unit == kUnits.end()) {
    throw wrongOperand("year, quarter, month, week, day, hour, minute, second or millisecond", name);
  }
  return *unit;
}

int64_t monthsSince2000(const CivilTime& time) { return (time.year - 2000) * 12 + time.month - 1; }

Int128 startOfMonth(Int128 monthsSince2000) {
  namespace chrono = std::chrono;
  constexpr int64_t kMonthsPerEra = 400 * 12;
  constexpr int64_t kDaysPerEra = 146'097;
  const Int128 era = floorDivide(monthsSince2000, kMonthsPerEra);
  const chrono::months rest{static_cast<int>(monthsSince2000 - era * kMonthsPerEra)};
  const chrono::sys_days day{(chrono::year{2000} / 1 + rest) / 1};
  return (era * kDaysPerEra + day.time_since_epoch().count()) * kMillisPerDay;
}

/// Cuts time into equal bins of units, counted from the start of the year 2000 or of its first whole week.
class Bins {
 public:
  Bins(const Unit& unit, int64_t count, Value startOfWeek)
      : months_(unit.months * count), millis_(unit.millis * count) {
    if (unit.name == "week") origin_ += (weekdayOf(startOfWeek) + 1) % 7 * kMillisPerDay;  // 2000 began on a Saturday
  }

  Int128 indexOf(int64_t millis) const {
    return months_ != 0 ? floorDivide(monthsSince2000(toCivil(millis)), months_)
                        : floorDivide(millis - origin_, millis_);
  }
  Int128 startOf(Int128 index) const {
    return months_ != 0 ? startOfMonth(index * months_) : origin_ + index * millis_;
  }

 private:
  static int64_t weekdayOf(Value name) {
    static constexpr std::array<std::string_view, 7> kDays = {"sunday",   "monday", "tuesday", "wednesday",
                                                              "thursday", "friday", "saturday"};
    std::string lower(isOmitted(name) ? kDays[0] : textOperand(name));
    for (char& c : lower) c |= 0x20;
    const auto* day =
        std::ranges::find_if(kDays, [&](auto full) { return lower == full || lower == full.substr(0, 3); });
    if (day == kDays.end()) throw wrongOperand("a day of the week", name);
    return day - kDays.begin();
  }

  int64_t months_;
  int64_t millis_;
  Int128 origin_ = startOfMonth(0);
};

template <int Sign>
Value dateAdd(Operands operands, Arena& /*arena*/) {
  if (anyNull(operands)) return nullptr;
  const int64_t offset = offsetOf(operands[3]);
  const int64_t local = localMillis(operands[0], offset);
  const Unit& unit = unitOf(operands[1]);
  const auto whole = exactInt(operands[2]);
  if (!whole) throw wrongOperand("a whole number as the amount", operands[2]);
  const Int128 amount = Int128{*whole} * Sign;
  if (unit.months == 0) return Value::date(inRange(local + amount * unit.millis - offset));
  const int64_t from = monthsSince2000(toCivil(local));
  const Int128 to = from + amount * unit.months;
  Int128 moved = startOfMonth(to) + (local - startOfMonth(from));
  while (moved >= startOfMonth(to + 1)) moved -= kMillisPerDay;  // the 31st becomes the last day of a shorter month
  return Value::date(inRange(moved - offset));
}

/// The start of the week, which is the last operand, counts only for weeks.
bool anyNullForUnit(Operands operands, Value unit) {
  return anyNull(unit == "week" ? operands : operands.first(operands.size() - 1));
}

Value dateDiff(Operands operands, Arena& /*arena*/) {
  if (anyNullForUnit(operands, operands[2])) return nullptr;
  const int64_t offset = offsetOf(operands[3]);
  const Bins bins(unitOf(operands[2]), 1, operands[4]);
  const Int128 count = bins.indexOf(localMillis(operands[1], offset)) - bins.indexOf(localMillis(operands[0], offset));
  return Value::fromBits(Type::Int64, inRange(count));
}

Value dateTrunc(Operands operands, Arena& /*arena*/) {
  const int64_t count = operands[2].isNull() ? 1 : intOperand(operands[2], 1);
  if (anyNullForUnit(operands, operands[1])) return nullptr;
  const int64_t offset = offsetOf(operands[3]);
  const Bins bins(unitOf(operands[1]), count, operands[4]);
  return Value::date(inRange(bins.startOf(bins.indexOf(localMillis(operands[0], offset))) - offset));
}

template <char Letter>
constexpr Operator partOperator(std::string_view name) {
  return {name, 1, 2, datePart<Letter>, 1, "date timezone", true};
}

constexpr auto kOperators = std::to_array<Operator>({
    partOperator<'Y'>("$year"),
    partOperator<'m'>("$month"),
    partOperator<'d'>("$dayOfMonth"),
    partOperator<'H'>("$hour"),
    partOperator<'M'>("$minute"),
    partOperator<'S'>("$second"),
    partOperator<'L'>("$millisecond"),
    partOperator<'j'>("$dayOfYear"),
    partOperator<'w'>("$dayOfWeek"),
    partOperator<'U'>("$week"),
    partOperator<'u'>("$isoDayOfWeek"),
    partOperator<'V'>("$isoWeek"),
    partOperator<'G'>("$isoWeekYear"),
    {"$dateToString", 1, 4, dateToString, 0, "date format timezone onNull"},
    {"$dateFromString", 1, 3, dateFromString, 0, "dateString onError onNull"},
    {"$dateAdd", 3, 4, dateAdd<1>, 1, "startDate unit amount timezone"},
    {"$dateSubtract", 3, 4, dateAdd<-1>, 1, "startDate unit amount timezone"},
    {"$dateDiff", 3, 5, dateDiff, 2, "startDate endDate unit timezone startOfWeek"},
    {"$dateTrunc", 2, 5, dateTrunc, 1, "date unit binSize timezone startOfWeek"},
});

}  // namespace

std::span<const Operator> dateOperators() { return kOperators; }

std::string_view dateAsText(int64_t millis, Arena& arena) { return formatDate(millis, 0, kIsoFormat, arena); }

Value dateFromText(std::string_view text) {
  if (const auto millis = parseIsoDate(text)) return Value::date(*millis);
  const auto digits = std::ranges::count_if(text, isDigit);
  const bool impossibleDay = text.size() == 10 && digits == 8 && text[4] == '-' && text[7] == '-';
  const Error error = wrongOperand("a date such as \"2024-01-31T12:00:00Z\"", text);
  if (digits == 0 || impossibleDay) throw Error(error);
  throw Unsupported(concat(error.what(), ": forms other than ISO 8601 are not supported"));
}

}  // namespace mapfold
