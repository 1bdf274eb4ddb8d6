#include <algorithm>
#include <array>
#include <map>
#include <string>

#include "base/codes.hpp"
#include "base/lasting.hpp"
#include "base/text.hpp"
#include "query/eval/calendar.hpp"
#include "query/mongo/operators.hpp"
#include "value/time/times.hpp"
#include "value/values.hpp"

/// The date operators of `$expr`. Where a setting is null, its bound form is none, and the result is null.
namespace mapfold {
namespace {

/// UTC for null. A zone can differ from one document to the next, so each thread keeps those that it has met.
const TimeZone& zoneOf(Value name) {
  static const TimeZone& kUtc = lasting(TimeZone());
  if (name.isNull()) return kUtc;
  thread_local std::map<std::string, TimeZone, std::less<>> known;
  const std::string_view text = textOperand(name);
  if (const auto found = known.find(text); found != known.end()) return found->second;
  if (text.empty()) throw wrongOperand("the name of a time zone", name);
  return known.emplace(text, TimeZone(text)).first->second;
}

int64_t millisOf(Value date) {
  const auto millis = date.type() == Type::Date ? date.bits() : momentOf(date);
  if (!millis) {
    throw typeError(concat(wrongOperand("a date", date).what(), date.isString() ? ": convert it with $toDate" : ""));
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

std::optional<TimeZone> bindZone(Operands settings) {
  return anyNull(settings) ? std::nullopt : std::optional(zoneOf(settings[0]));
}

template <char Letter>
Value datePart(const Call& call, Value date) {
  const int64_t millis = millisOf(date);
  const auto& zone = call.detailAs<std::optional<TimeZone>>();
  if (!zone) return nullptr;
  const int64_t local = zone->toLocal(millis);
  const int64_t part = timePart(local, toCivil(local), Letter);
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
  const CivilTime time = toCivil(local);
  const std::string_view letters = iso ? "GVuHMSL" : "YmdHMSL";
  const std::span<Field> fields = arena.allocateArray<Field>(letters.size());
  for (size_t i = 0; i < fields.size(); ++i) {
    fields[i] = {iso && i < kIsoNames.size() ? kIsoNames[i] : kNames[i], timePart(local, time, letters[i])};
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

struct Writing {
  std::optional<TimeLayout> layout;
  Value onNull;
};

/// Of the format, the zone and `onNull`.
Writing bindWriting(Operands settings) {
  const TimeZone& zone = zoneOf(settings[1]);
  const std::string_view format = settings[0].isNull()
                                      ? kIsoFormat.substr(0, kIsoFormat.size() - (zone.isUtc() ? 0 : 1))
                                      : textOperand(settings[0]);
  Writing writing{{}, isOmitted(settings[2]) ? nullptr : settings[2]};
  if (!anyNull(settings.first(2))) writing.layout = {{format, TimeFormat::Dialect::Mongo}, zone};
  return writing;
}

Value dateToString(TimeWriter& call, Value date) {
  const auto& [layout, onNull] = call.detailAs<Writing>();
  return date.isNull() ? onNull : layout ? Value(call.write(millisOf(date), *layout)) : nullptr;
}

Value readDate(std::string_view text, const TimeZone& zone) {
  // MongoDB does not read .NET's form, nor the suffixes of Go and Java.
  const bool foreign = text.find('[') != kNone || text.find('=') != kNone || text.starts_with('/');
  if (const auto millis = foreign ? std::nullopt : parseTime(text, zone)) return Value::date(*millis);
  const auto digits = std::ranges::count_if(text, isDigit);
  const bool impossibleDay = text.size() == 10 && digits == 8 && text[4] == '-' && text[7] == '-';
  const Error error = wrongOperand("a date such as \"2024-01-31T12:00:00Z\"", text);
  if (digits == 0 || impossibleDay) throw Error(error);
  throw FirmError(Error(concat(error.what(), ": this form is not supported without a format in $dateFromString")));
}

Value readDate(std::string_view text, const std::optional<TimeFormat>& format, const TimeZone& zone) {
  if (!format) return readDate(text, zone);
  const bool wholeDate = format->has('G') || (format->has('Y') && (format->has('j') || format->has('d')));
  const auto millis = wholeDate ? format->read(text, zone) : std::nullopt;
  if (!millis) throw wrongOperand("a whole date in the given format", text);
  return Value::date(*millis);
}

struct Reading {
  std::optional<TimeFormat> format;
  TimeZone zone;
  bool givesNull;
  Value onError;
  Value onNull;
};

/// Of the format, the zone, `onError` and `onNull`.
Reading bindReading(Operands settings) {
  std::optional<TimeFormat> format;
  if (!settings[0].isNull()) format.emplace(textOperand(settings[0]), TimeFormat::Dialect::Mongo);
  if (format && (format->has('w') || format->has('U'))) throw Error("weeks are read only as %G, %V and %u");
  return {std::move(format), zoneOf(settings[1]), anyNull(settings.first(2)), settings[2],
          isOmitted(settings[3]) ? nullptr : settings[3]};
}

/// A text that means the same moment in two zones has one.
bool hasOwnOffset(std::string_view text, const std::optional<TimeFormat>& format, Value date) {
  static const TimeZone& kFarOff = lasting(TimeZone("+23:59"));
  return format ? format->has('z') || format->has('Z') : readDate(text, kFarOff) == date;
}

Value dateFromString(const Call& call, Value text) {
  const auto& how = call.detailAs<Reading>();
  if (text.isNull()) return how.onNull;
  return orOnError(how.onError, [&]() -> Value {
    textOperand(text);
    if (how.givesNull) return nullptr;
    const Value date = readDate(text.bytes(), how.format, how.zone);
    if (how.zone.isUtc()) return date;
    if (hasOwnOffset(text.bytes(), how.format, date)) {
      throw Error(concat(describe(text), " has an offset of its own: leave out timezone"));
    }
    return dateAt(how.zone.toLocal(date.bits()), how.zone);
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

struct Steps {
  Period unit;
  TimeZone zone;
  /// They count from the start of the year 2000, or of its first whole week.
  Bins bins;
  /// The zone's offset then.
  int64_t offset = kYear2000 - zone.toUtc(kYear2000);
};

std::optional<Steps> stepsOf(Value unit, int64_t count, Value zone, Value startOfWeek) {
  if (anyNull(std::array{unit, zone, unit == "week" ? startOfWeek : omitted()})) return std::nullopt;
  const Period period = unitOf(unit);
  int64_t origin = kYear2000;
  if (unit == "week") {
    const auto day = isOmitted(startOfWeek) ? 0 : weekdayNamed(textOperand(startOfWeek));
    if (!day) throw wrongOperand("a day of the week", startOfWeek);
    origin += (*day + 1) % 7 * kMillisPerDay;  // 2000 began on a Saturday
  }
  return Steps{period, zoneOf(zone), {{period.months * count, period.millis * count}, origin}};
}

/// Of the unit, the zone and perhaps the start of the week.
std::optional<Steps> bindSteps(Operands settings) {
  return stepsOf(settings[0], 1, settings[1], settings.size() > 2 ? settings[2] : omitted());
}

/// The same, with a count of units after the unit.
std::optional<Steps> bindBins(Operands settings) {
  if (anyNull(settings.subspan(1, 1))) return std::nullopt;
  return stepsOf(settings[0], isOmitted(settings[1]) ? 1 : intOperand(settings[1], 1), settings[2], settings[3]);
}

template <int Sign>
Value dateAdd(const Call& call, Value date, Value count) {
  const auto& steps = call.detailAs<std::optional<Steps>>();
  if (!steps) return nullptr;
  const auto& [unit, zone, bins, offset] = *steps;
  const int64_t start = millisOf(date);
  const auto whole = count.isInteger() ? count.bits() : exactInt(count);
  if (!whole) throw wrongOperand("a whole number as the amount", count);
  const Int128 amount = Int128{*whole} * Sign;
  const uint32_t nanos = date.dateNanos();
  if (isShorterThanDay(unit) || amount == 0) return Value::date(inDateRange(start + amount * unit.millis), nanos);
  const int64_t local = zone.toLocal(start);
  if (unit.months == 0) return Value::date(momentLike(start, inDateRange(local + amount * unit.millis), zone), nanos);
  const int64_t from = monthsSince1970(local);
  const Int128 to = from + amount * unit.months;
  Int128 moved = startOfMonth(to) + (local - startOfMonth(from));
  while (moved >= startOfMonth(to + 1)) moved -= kMillisPerDay;  // the 31st becomes the last day of a shorter month
  return Value::date(momentLike(start, inDateRange(moved), zone), nanos);
}

Value dateDiff(const Call& call, Value first, Value second) {
  const auto& steps = call.detailAs<std::optional<Steps>>();
  if (!steps) return nullptr;
  const auto& [unit, zone, bins, offset] = *steps;
  const int64_t start = millisOf(first);
  const int64_t end = millisOf(second);
  Int128 count = Int128{bins.indexOf(zone.toLocal(end))} - bins.indexOf(zone.toLocal(start));
  if (isShorterThanDay(unit)) count -= (zone.offsetAt(end) - zone.offsetAt(start)) / unit.millis;
  return Value::fromBits(Type::Int64, inDateRange(count));
}

Value dateTrunc(const Call& call, Value date) {
  const auto& steps = call.detailAs<std::optional<Steps>>();
  if (!steps) return nullptr;
  const auto& [unit, zone, bins, offset] = *steps;
  const int64_t millis = millisOf(date);
  if (!isShorterThanDay(unit)) return Value::date(bins.startOfBin(millis, zone));
  return Value::date(inDateRange(Int128{bins.startOfBin(inDateRange(Int128{millis} + offset), {})} - offset));
}

template <char Letter>
constexpr CallKind partOperator(std::string_view name) {
  return withFields(name, "date timezone", 1, bound<bindZone, datePart<Letter>, 1>, true);
}

constexpr auto kDateOperators = std::to_array<CallKind>({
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
    withFields("$dateToString", "date format timezone onNull", 1,
               bound<bindWriting, dateToString, 0, Nulls::AreValues>),
    withFields("$dateFromString", "dateString format timezone onError onNull", 1,
               bound<bindReading, dateFromString, 0, Nulls::AreValues>),
    withFields("$dateToParts", "date timezone iso8601", 1, variadic<dateToParts>),
    withFields("$dateFromParts",
               "year month day isoWeekYear isoWeek isoDayOfWeek hour minute second millisecond timezone", 0,
               variadic<dateFromParts>),
    withFields("$dateAdd", "startDate amount unit timezone", 3, bound<bindSteps, dateAdd<1>, 1>),
    withFields("$dateSubtract", "startDate amount unit timezone", 3, bound<bindSteps, dateAdd<-1>, 1>),
    withFields("$dateDiff", "startDate endDate unit timezone startOfWeek", 3, bound<bindSteps, dateDiff, 2>),
    withFields("$dateTrunc", "date unit binSize timezone startOfWeek", 2, bound<bindBins, dateTrunc, 1>),
});

}  // namespace

std::span<const CallKind> dateOperators() { return kDateOperators; }

std::string_view dateAsText(int64_t millis, Arena& arena) {
  static const TimeFormat& kFormat = lasting(TimeFormat(kIsoFormat, TimeFormat::Dialect::Mongo));
  return kFormat.write(millis, millis, arena);
}

Value dateFromText(std::string_view text) { return readDate(text, {}); }

}  // namespace mapfold
