#include <algorithm>
#include <array>
#include <map>
#include <string>

#include "base/text.hpp"
#include "query/eval/calendar.hpp"
#include "query/mongo/operators.hpp"
#include "value/time/times.hpp"
#include "value/values.hpp"

/// The date operators of `$expr`.
namespace mapfold {
namespace {

/// UTC for null. A zone can differ from one document to the next, so each thread keeps those that it has met.
const TimeZone& zoneOf(Value name) {
  static const TimeZone kUtc;
  if (name.isNull()) return kUtc;
  thread_local std::map<std::string, TimeZone, std::less<>> known;
  const std::string_view text = textOperand(name);
  if (const auto found = known.find(text); found != known.end()) return found->second;
  if (text.empty()) throw wrongOperand("the name of a time zone", name);
  return known.emplace(text, TimeZone(text)).first->second;
}

int64_t millisOf(Value date) {
  const auto millis = momentOf(date);
  if (!millis) {
    throw Error(concat(wrongOperand("a date", date).what(), date.isString() ? ": convert it with $toDate" : ""));
  }
  return *millis;
}

/// Of a time that clocks show twice, the moment with the offset that holds at `reference`.
int64_t momentLike(int64_t reference, int64_t local, const TimeZone& zone) {
  const int64_t moment = inDateRange(Int128{local} - zone.offsetAt(reference));
  return zone.toLocal(moment) == local ? moment : zone.toUtc(local);
}

/// MongoDB reads a time that clocks show twice as the later moment.
Value dateAt(int64_t local, const TimeZone& zone) {
  return Value::date(momentLike(inDateRange(Int128{local} + kMillisPerDay), local, zone));
}

// Parts

template <char Letter>
Value datePart(Operands operands, Arena& /*arena*/) {
  if (operands[0].isNull()) return nullptr;
  const int64_t local = zoneOf(operands[1]).toLocal(millisOf(operands[0]));
  if (anyNull(operands)) return nullptr;
  const int64_t part = timePart(local, Letter);
  return Letter == 'G' ? Value::fromBits(Type::Int64, part) : Value(part);
}

Value dateToParts(Operands operands, Arena& arena) {
  static constexpr std::array<std::string_view, 7> kNames = {"year",   "month",  "day",        "hour",
                                                             "minute", "second", "millisecond"};
  static constexpr std::array<std::string_view, 3> kIsoNames = {"isoWeekYear", "isoWeek", "isoDayOfWeek"};
  const TimeZone& zone = zoneOf(operands[1]);
  if (anyNull(operands.subspan(1))) return nullptr;
  if (!isOmitted(operands[2]) && operands[2].type() != Type::Bool) throw wrongOperand("true or false", operands[2]);
  if (operands[0].isNull()) return nullptr;
  const bool iso = isTrue(operands[2]);
  const int64_t local = zone.toLocal(millisOf(operands[0]));
  const std::string_view letters = iso ? "GVuHMSL" : "YmdHMSL";
  const std::span<Field> fields = arena.allocateArray<Field>(letters.size());
  for (size_t i = 0; i < fields.size(); ++i) {
    fields[i] = {iso && i < kIsoNames.size() ? kIsoNames[i] : kNames[i], timePart(local, letters[i])};
  }
  return Value::objectOf(fields);
}

/// The operands are year, month, day; their three ISO counterparts; the four parts of the clock; and the zone.
Value dateFromParts(Operands operands, Arena& /*arena*/) {
  const bool iso = !std::ranges::all_of(operands.subspan(3, 3), isOmitted);
  const Operands day = operands.subspan(iso ? 3 : 0, 3);
  if (isOmitted(day[0]) || (iso && !std::ranges::all_of(operands.first(3), isOmitted))) {
    throw Error("it needs either year, month and day, or isoWeekYear, isoWeek and isoDayOfWeek, from the first on");
  }
  if (anyNull(operands)) return nullptr;
  const auto part = [](Value value, int64_t otherwise, int64_t least = INT16_MIN, int64_t most = INT16_MAX) {
    const auto whole = isOmitted(value) ? otherwise : exactInt(value);
    if (whole && *whole >= least && *whole <= most) return *whole;
    throw wrongOperand(concat("a whole number from ", least, " to ", most), value);
  };
  const int64_t year = part(day[0], 0, 1, 9999);
  Int128 local =
      iso ? startOfIsoDay(static_cast<int>(year), part(day[1], 1), part(day[2], 1))
          : startOfMonth((year - 1970) * 12 + part(day[1], 1) - 1) + Int128{part(day[2], 1) - 1} * kMillisPerDay;
  local += part(operands[6], 0) * kMillisPerHour + part(operands[7], 0) * kMillisPerMinute;
  local += Int128{part(operands[8], 0, INT64_MIN, INT64_MAX)} * 1000 + part(operands[9], 0, INT64_MIN, INT64_MAX);
  return dateAt(inDateRange(local), zoneOf(operands[10]));
}

// Text

constexpr std::string_view kIsoFormat = "%Y-%m-%dT%H:%M:%S.%LZ";

std::string_view formatDate(int64_t millis, const TimeZone& zone, std::string_view format, Arena& arena) {
  thread_local std::string text;
  text.clear();
  TimeFormat(format, TimeFormat::Dialect::Mongo).write(millis, zone, text);
  return arena.copy(text);
}

Value dateToString(Operands operands, Arena& arena) {
  const Value date = operands[0];
  const Value format = operands[1];
  const TimeZone& zone = zoneOf(operands[2]);
  const Value onNull = operands[3];
  const std::string_view layout =
      format.isNull() ? kIsoFormat.substr(0, kIsoFormat.size() - (zone.isUtc() ? 0 : 1)) : textOperand(format);
  if (date.isNull()) return isOmitted(onNull) ? nullptr : onNull;
  if (anyNull(operands.first(3))) return nullptr;
  return formatDate(millisOf(date), zone, layout, arena);
}

Value readDate(std::string_view text, const TimeZone& zone) {
  // MongoDB does not read .NET's form, nor the suffixes of Go and Java.
  const bool foreign = text.find_first_of("[=") != std::string_view::npos || text.starts_with('/');
  if (const auto millis = foreign ? std::nullopt : parseTime(text, zone)) return Value::date(*millis);
  const auto digits = std::ranges::count_if(text, isDigit);
  const bool impossibleDay = text.size() == 10 && digits == 8 && text[4] == '-' && text[7] == '-';
  const Error error = wrongOperand("a date such as \"2024-01-31T12:00:00Z\"", text);
  if (digits == 0 || impossibleDay) throw Error(error);
  throw Unsupported(concat(error.what(), ": this form is not supported without a format in $dateFromString"));
}

Value readDate(std::string_view text, const std::optional<TimeFormat>& format, const TimeZone& zone) {
  if (!format) return readDate(text, zone);
  const bool wholeDate = format->has('G') || (format->has('Y') && (format->has('j') || format->has('d')));
  const auto millis = wholeDate ? format->read(text, zone) : std::nullopt;
  if (!millis) throw wrongOperand("a whole date in the given format", text);
  return Value::date(*millis);
}

Value dateFromString(Operands operands, Arena& /*arena*/) {
  const Value text = operands[0];
  std::optional<TimeFormat> format;
  if (!operands[1].isNull()) format.emplace(textOperand(operands[1]), TimeFormat::Dialect::Mongo);
  if (format && (format->has('w') || format->has('U'))) throw Error("weeks are read only as %G, %V and %u");
  const TimeZone& zone = zoneOf(operands[2]);
  if (text.isNull()) return isOmitted(operands[4]) ? nullptr : operands[4];
  return orOnError(operands[3], [&]() -> Value {
    textOperand(text);
    if (anyNull(operands.first(3))) return nullptr;
    const Value date = readDate(text.bytes(), format, zone);
    // A text that means the same moment in two zones has its own offset.
    if (!zone.isUtc() && readDate(text.bytes(), format, zoneOf("+23:59")) == date) {
      throw Error(concat(describe(text), " has an offset of its own: leave out timezone"));
    }
    return dateAt(zone.toLocal(date.bits()), zone);
  });
}

// Arithmetic

Period unitOf(Value name) {
  static constexpr auto kUnits = std::to_array<std::pair<std::string_view, Period>>({{"year", {12, 0}},
                                                                                     {"quarter", {3, 0}},
                                                                                     {"month", {1, 0}},
                                                                                     {"week", {0, 7 * kMillisPerDay}},
                                                                                     {"day", {0, kMillisPerDay}},
                                                                                     {"hour", {0, kMillisPerHour}},
                                                                                     {"minute", {0, kMillisPerMinute}},
                                                                                     {"second", {0, 1000}},
                                                                                     {"millisecond", {0, 1}}});
  for (const auto& [text, period] : kUnits) {
    if (text == textOperand(name)) return period;
  }
  throw wrongOperand("year, quarter, month, week, day, hour, minute, second or millisecond", name);
}

/// Such units measure time that has passed, whatever clocks show.
bool isShorterThanDay(Period unit) { return unit.months == 0 && unit.millis < kMillisPerDay; }

constexpr int64_t kYear2000 = 946'684'800'000;

/// They count from the start of the year 2000, or of its first whole week.
Bins binsOf(Value unit, int64_t count, Value startOfWeek) {
  const Period period = unitOf(unit);
  int64_t origin = kYear2000;
  if (unit == "week") {
    const auto day = isOmitted(startOfWeek) ? 0 : weekdayNamed(textOperand(startOfWeek));
    if (!day) throw wrongOperand("a day of the week", startOfWeek);
    origin += (*day + 1) % 7 * kMillisPerDay;  // 2000 began on a Saturday
  }
  return {{period.months * count, period.millis * count}, origin};
}

template <int Sign>
Value dateAdd(Operands operands, Arena& /*arena*/) {
  if (anyNull(operands)) return nullptr;
  const TimeZone& zone = zoneOf(operands[3]);
  const int64_t start = millisOf(operands[0]);
  const Period unit = unitOf(operands[1]);
  const auto whole = exactInt(operands[2]);
  if (!whole) throw wrongOperand("a whole number as the amount", operands[2]);
  const Int128 amount = Int128{*whole} * Sign;
  if (isShorterThanDay(unit) || amount == 0) return Value::date(inDateRange(start + amount * unit.millis));
  const int64_t local = zone.toLocal(start);
  if (unit.months == 0) return Value::date(momentLike(start, inDateRange(local + amount * unit.millis), zone));
  const int64_t from = monthsSince1970(local);
  const Int128 to = from + amount * unit.months;
  Int128 moved = startOfMonth(to) + (local - startOfMonth(from));
  while (moved >= startOfMonth(to + 1)) moved -= kMillisPerDay;  // the 31st becomes the last day of a shorter month
  return Value::date(momentLike(start, inDateRange(moved), zone));
}

/// The start of the week, which is the last operand, counts only for weeks.
bool anyNullForUnit(Operands operands, Value unit) {
  return anyNull(unit == "week" ? operands : operands.first(operands.size() - 1));
}

Value dateDiff(Operands operands, Arena& /*arena*/) {
  if (anyNullForUnit(operands, operands[2])) return nullptr;
  const TimeZone& zone = zoneOf(operands[3]);
  const Bins bins = binsOf(operands[2], 1, operands[4]);
  const Period unit = unitOf(operands[2]);
  const int64_t start = millisOf(operands[0]);
  const int64_t end = millisOf(operands[1]);
  Int128 count = Int128{bins.indexOf(zone.toLocal(end))} - bins.indexOf(zone.toLocal(start));
  if (isShorterThanDay(unit)) count -= (zone.offsetAt(end) - zone.offsetAt(start)) / unit.millis;
  return Value::fromBits(Type::Int64, inDateRange(count));
}

Value dateTrunc(Operands operands, Arena& /*arena*/) {
  const int64_t count = operands[2].isNull() ? 1 : intOperand(operands[2], 1);
  if (anyNullForUnit(operands, operands[1])) return nullptr;
  const TimeZone& zone = zoneOf(operands[3]);
  const Bins bins = binsOf(operands[1], count, operands[4]);
  const int64_t millis = millisOf(operands[0]);
  if (!isShorterThanDay(unitOf(operands[1]))) return Value::date(bins.startOfBin(millis, zone));
  const int64_t offset = kYear2000 - zone.toUtc(kYear2000);
  return Value::date(inDateRange(Int128{bins.startOfBin(inDateRange(Int128{millis} + offset), {})} - offset));
}

template <char Letter>
constexpr Operator partOperator(std::string_view name) {
  return {name, 1, 2, datePart<Letter>, 1, "date timezone", true};
}

constexpr auto kDateOperators = std::to_array<Operator>({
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
    {"$dateFromString", 1, 5, dateFromString, 0, "dateString format timezone onError onNull"},
    {"$dateToParts", 1, 3, dateToParts, 0, "date timezone iso8601"},
    {"$dateFromParts", 0, 11, dateFromParts, 0,
     "year month day isoWeekYear isoWeek isoDayOfWeek hour minute second millisecond timezone"},
    {"$dateAdd", 3, 4, dateAdd<1>, 1, "startDate unit amount timezone"},
    {"$dateSubtract", 3, 4, dateAdd<-1>, 1, "startDate unit amount timezone"},
    {"$dateDiff", 3, 5, dateDiff, 2, "startDate endDate unit timezone startOfWeek"},
    {"$dateTrunc", 2, 5, dateTrunc, 1, "date unit binSize timezone startOfWeek"},
});

}  // namespace

std::span<const Operator> dateOperators() { return kDateOperators; }

std::string_view dateAsText(int64_t millis, Arena& arena) { return formatDate(millis, {}, kIsoFormat, arena); }

Value dateFromText(std::string_view text) { return readDate(text, {}); }

}  // namespace mapfold
