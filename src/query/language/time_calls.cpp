#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "base/text.hpp"
#include "query/eval/arithmetic.hpp"
#include "query/eval/calendar.hpp"
#include "query/language/calls.hpp"
#include "value/strictness.hpp"
#include "value/time/date_text.hpp"
#include "value/time/times.hpp"
#include "value/values.hpp"

/// Times in expressions.
namespace mapfold {
namespace {

template <auto Apply>
Expression inZone(CallSite& site) {
  return withDetail(plain<Apply>(site), site.zone);
}

template <auto Part>
Value part(const Call& call, Value time) {
  const auto& zone = call.detailAs<TimeZone>();
  return std::invoke(Part, toCivil(zone.toLocal(timeOf(time, zone))));
}

Value date(TimeWriter& call, Value time) {
  constexpr int64_t kYear1 = -62'135'596'800'000;
  constexpr int64_t kYear9999 = 253'370'764'800'000;
  const auto& layout = call.detailAs<TimeLayout>();
  const int64_t millis = timeOf(time, layout.zone);
  if (millis >= kYear1 && millis < kYear9999) return call.write(millis, layout);
  const std::string text = formatIsoDate(layout.zone.toLocal(millis));  // which knows all years
  return call.arena.copy(std::string_view(text).substr(0, text.find('T')));
}

Expression buildDate(CallSite& site) {
  return withDetail(plain<date>(site), TimeLayout{{"%F", TimeFormat::Dialect::Posix}, site.zone});
}

Value anyTime(const Call& call, Value value) {
  const int64_t millis = timeOf(value, call.detailAs<TimeZone>());
  return Value::date(millis, value.isString() ? nanosPastMillisecond(value.bytes()) : value.dateNanos());
}

TimeLayout takeLayout(CallSite& site) {
  constexpr std::string_view kWanted = "a format such as \"%d/%m/%Y %H:%M\"";
  const OwnedValue text = site.takeLiteral(kWanted);
  if (!text.isString() || text.bytes().find('%') == std::string_view::npos) site.refuse(concat("expected ", kWanted));
  return {{text.bytes(), TimeFormat::Dialect::Posix}, site.zone};
}

Value timeByFormat(const Call& call, Value text) {
  if (const auto millis = momentOf(text)) return Value::date(*millis, text.dateNanos());
  const auto& layout = call.detailAs<TimeLayout>();
  uint32_t nanos = 0;
  const auto millis = layout.format.read(textOf(text), layout.zone, &nanos);
  if (!millis) refuseValue(concat("a time written as ", printable(shortened(layout.format.text()))), text);
  return Value::date(*millis, nanos);
}

Expression buildTime(CallSite& site) {
  if (site.operands.size() == 1) return inZone<anyTime>(site);
  TimeLayout layout = takeLayout(site);
  const TimeFormat& format = layout.format;
  if (format.has('w') || format.has('U') || format.has('V') != format.has('G')) {
    site.refuse("weeks are read only as %G-W%V-%u");
  }
  const bool hasHour = format.has('H') || format.has('I');
  if (format.has('I') && !format.has('p')) site.refuse("%I needs %p for AM or PM; %H is the hour from 0 to 23");
  const bool monthForMinute = hasHour && !format.has('M') && format.count('m') > 1;
  const bool minuteForMonth = format.count('M') > (hasHour || !(format.has('d') || format.has('Y')) ? 1 : 0);
  if (monthForMinute || minuteForMonth) site.refuse("%M is the minute, and %m the month");
  if (format.count('S') > 1 || (format.has('s') && (format.has('M') || format.has('S'))))
    site.refuse("%S is the second, %f its fraction, and %s the seconds since 1970");
  return withDetail(plain<timeByFormat>(site), std::move(layout));
}

Value writeTime(TimeWriter& call, Value time) {
  const auto& layout = call.detailAs<TimeLayout>();
  return call.write(timeOf(time, layout.zone), layout, exactNanos(time));
}

/// `PerSecond` units make a second.
template <int64_t PerSecond>
Value epoch(const Call& call, Value count) {
  if (!count.isNumber()) refuseValue("a number", count, count.isString() ? "read it with number(...)" : "");
  constexpr int64_t kScale = PerSecond == 1 ? 1000 : 1;
  constexpr int64_t kPerMilli = std::max<int64_t>(PerSecond / 1000, 1);
  std::optional<int64_t> units;
  if (count.type() == Type::Double) {
    // 1.001 is a little less as a double, and still means 1001 ms.
    const double nearest = std::round(count.asDouble() * kScale);
    units = exactInt(nearest / kScale > count.asDouble() ? nearest - 1 : nearest);
  } else {
    const Value scaled = kScale == 1 ? count : calculateExactly(Operation::Multiply, count, kScale, call.arena);
    units = scaled.isInteger() ? scaled.bits() : quantize(Decimal::of(scaled), 0, Rounding::Down).toInt();
  }
  // A count in a finer unit gives a date that is far off, but looks like an answer.
  constexpr int64_t kYear10000 = 253'402'300'800'000;
  const int64_t millis = units ? floorDivide(*units, kPerMilli) : kYear10000;
  if (millis >= kYear10000 || millis <= -kYear10000) {
    refuseValue("a time before the year 10000", count, R"(its unit may be a finer one of "s", "ms", "us" and "ns")");
  }
  return Value::date(millis, static_cast<uint32_t>((*units - millis * kPerMilli) * (1'000'000 / kPerMilli)));
}

/// A spreadsheet counts days by the local clock.
Value spreadsheetDay(const Call& call, Value count) {
  if (!count.isNumber()) refuseValue("a number", count, count.isString() ? "read it with number(...)" : "");
  constexpr double kYear10000 = 2'958'466;
  constexpr int64_t kYear1970 = 25'569;
  const double days = count.asDouble();
  // Excel has a 29 February 1900, which is day 60.
  if (!(days >= 0 && days < kYear10000) || std::floor(days) == 60)
    refuseValue("a spreadsheet's day, such as 45352", count, "it may have another unit");
  const int64_t start = days >= 1 && days < 60 ? kYear1970 - 1 : kYear1970;
  const int64_t local = std::llround(days * kMillisPerDay) - start * kMillisPerDay;
  return Value::date(call.detailAs<TimeZone>().toUtc(local));
}

/// For a number that stands where a time should.
std::string_view adviceOnCount(Value number) {
  const bool spellsDay = number.isInteger() && number.bits() >= 1900'01'01 && number.bits() <= 2100'12'31;
  if (spellsDay) return R"(for a day written as 20240131, write time(text(X), "%Y%m%d"))";
  return R"(for seconds or milliseconds since 1970, write epoch(X, "s") or epoch(X, "ms"), and for a spreadsheet's )"
         R"(day such as 45352, epoch(X, "excel"))";
}

/// The format of a text whose numbers are the parts of a date in this order, and then a clock. None if it does not fit.
std::optional<std::string> formatOf(std::string_view text, std::string_view order) {
  const bool hasHalfOfDay = text.ends_with("AM") || text.ends_with("PM");
  const std::string letters = concat(order, hasHalfOfDay ? "IMS" : "HMS", 'f');
  std::string format;
  size_t part = 0;
  for (std::string_view rest = text.substr(0, text.size() - (hasHalfOfDay ? 2 : 0)); !rest.empty();) {
    // What follows a clock after a sign or a space is no further part of it.
    if (part > order.size() + 1 && format.find(':') != kNone) {
      if (rest[0] == '+' || rest[0] == '-') {
        format += "%z";
        break;
      }
      if (isDigit(rest[0]) && format.ends_with(' ')) return std::nullopt;
    }
    const size_t digits = std::min(rest.find_first_not_of("0123456789"), rest.size());
    if (digits == 0 ? rest.find_first_of(" /.-:,T") != 0 : part == letters.size()) return std::nullopt;
    const char letter = digits == 0 ? '\0' : letters[part++];
    format += digits == 0 ? concat(rest[0]) : concat('%', letter == 'Y' && digits == 2 ? 'y' : letter);
    rest.remove_prefix(std::max<size_t>(digits, 1));
  }
  if (hasHalfOfDay) format += "%p";
  const bool fits = part >= order.size() && TimeFormat(format, TimeFormat::Dialect::Posix).read(text, TimeZone());
  return fits ? std::optional(format) : std::nullopt;
}

/// For a text with digits that has no one meaning as a time.
std::string adviceOnFormat(std::string_view text) {
  const bool startsWithYear = text.find_first_not_of("0123456789") == 4;
  std::vector<std::string> ways;
  for (const auto& [order, first] : {std::pair("dmY", "day"), {"mdY", "month"}, {"Ymd", "year"}}) {
    const auto format = startsWithYear == (order[0] == 'Y') ? formatOf(text, order) : std::nullopt;
    if (format) ways.push_back(concat("time(X, \"", *format, "\") if the ", first, " comes first"));
  }
  if (ways.empty()) return R"(if it is one, give its format, such as time(X, "%d %b %Y %H:%M"))";
  return concat("give its format: ", joined(ways, ", or "));
}

Expression buildEpoch(CallSite& site) {
  constexpr std::string_view kUnits = R"("s", "ms", "us", "ns" or "excel")";
  const OwnedValue unit = site.takeLiteral(kUnits);
  if (unit == "s") return plain<epoch<1>>(site);
  if (unit == "ms") return plain<epoch<1000>>(site);
  if (unit == "us") return plain<epoch<1'000'000>>(site);
  if (unit == "ns") return plain<epoch<1'000'000'000>>(site);
  if (unit == "excel") return inZone<spreadsheetDay>(site);
  site.refuse(concat("the unit is ", kUnits));
}

struct ZonedBins {
  Bins bins;
  TimeZone zone;
};

Value timeBucket(const Call& call, Value time) {
  const auto& [bins, zone] = call.detailAs<ZonedBins>();
  return Value::date(bins.startOfBin(timeOf(time, zone), zone));
}

constexpr auto kTimeCalls = std::to_array<CallKind>({
    {"time", 1, 2, buildTime, "A written time as a date; a format is strptime's", R"(time(day, "%d/%m/%Y"))"},
    {"epoch", 2, 2, buildEpoch, "The date at so many s, ms, us or ns since 1970, or an excel day", R"(epoch(t, "s"))"},
    {"date", 1, 1, buildDate, "The day of a time, as YYYY-MM-DD text", "date(at)"},
    {"year", 1, 1, inZone<part<&CivilTime::year>>, "The year of a time", "year(at)"},
    {"month", 1, 1, inZone<part<&CivilTime::month>>, "The month, 1 to 12", "month(at)"},
    {"day", 1, 1, inZone<part<&CivilTime::day>>, "The day of the month, 1 to 31", "day(at)"},
    {"weekday", 1, 1, inZone<part<&CivilTime::isoWeekday>>, "The day of the week, 1 (Monday) to 7 (Sunday)",
     "weekday(at)"},
    {"hour", 1, 1, inZone<part<&CivilTime::hour>>, "The hour, 0 to 23", "hour(at)"},
    {"minute", 1, 1, inZone<part<&CivilTime::minute>>, "The minute, 0 to 59", "minute(at)"},
    {"second", 1, 1, inZone<part<&CivilTime::second>>, "The second, 0 to 59", "second(at)"},
});

}  // namespace

std::span<const CallKind> timeCalls() { return kTimeCalls; }

int64_t timeOf(Value value, const TimeZone& zone) {
  if (const auto millis = value.isString() ? parseTime(value.bytes(), zone) : momentOf(value)) return *millis;
  const std::string_view text = value.isString() ? value.bytes() : "";
  const bool isCount = text.size() > 8 && parseIsoDate(text) == std::nullopt &&
                       text.find_first_not_of("0123456789.") == std::string_view::npos &&
                       std::ranges::count(text, '.') < 2;
  if (value.isNumber()) refuseValue("a time", value, adviceOnCount(value));
  refuseValue("a time", value,
              isCount ? R"(for seconds since 1970, write epoch(number(X), "s"), and for 20240131120000, )"
                        R"(time(X, "%Y%m%d%H%M%S"))"
              : std::ranges::any_of(text, isDigit) ? adviceOnFormat(text)
                                                   : "");
}

Expression bucketOfTime(CallSite& site) {
  static constexpr auto kUnits = std::to_array<std::pair<std::string_view, Period>>({{"ms", {0, 1}},
                                                                                     {"s", {0, 1000}},
                                                                                     {"m", {0, kMillisPerMinute}},
                                                                                     {"h", {0, kMillisPerHour}},
                                                                                     {"d", {0, kMillisPerDay}},
                                                                                     {"w", {0, 7 * kMillisPerDay}},
                                                                                     {"mo", {1, 0}},
                                                                                     {"y", {12, 0}}});
  const OwnedValue width = site.takeLiteral("a width");
  const std::string_view text = width.bytes();
  int32_t count = 0;
  const std::string_view name(std::from_chars(text.begin(), text.end(), count).ptr, text.end());
  const auto* unit = std::ranges::find_if(kUnits, [&](const auto& each) { return each.first == name; });
  if (unit == kUnits.end() || count < 1) {
    site.refuse("a time's width is a whole number and one of ms, s, m, h, d, w, mo and y, as in \"5m\"");
  }
  // Weeks start on Monday, and decades in years that end in 0.
  const int64_t origin = name == "w"   ? 4 * kMillisPerDay
                         : name == "y" ? inDateRange(startOfMonth(-1970 * Int128{12}))
                                       : 0;
  const Bins bins({unit->second.months * count, unit->second.millis * count}, origin);
  return withDetail(plain<timeBucket>(site), ZonedBins{bins, site.zone});
}

Expression textOfTime(CallSite& site) {
  TimeLayout layout = takeLayout(site);
  return withDetail(plain<writeTime>(site), std::move(layout));
}

}  // namespace mapfold
