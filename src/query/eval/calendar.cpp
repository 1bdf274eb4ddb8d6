#include "query/eval/calendar.hpp"

#include "mapfold/error.hpp"

namespace mapfold {

int64_t inDateRange(Int128 millis) {
  if (millis < INT64_MIN || millis > INT64_MAX) throw Error("the result is outside the range of dates");
  return static_cast<int64_t>(millis);
}

int64_t monthsSince1970(int64_t local) {
  const CivilTime time = toCivil(local);
  return (time.year - 1970) * 12 + time.month - 1;
}

Int128 startOfMonth(Int128 monthsSince1970) {
  constexpr int64_t kMonthsPerEra = int64_t{400} * 12;
  constexpr int64_t kDaysPerEra = 146'097;
  const Int128 era = floorDivide(monthsSince1970, kMonthsPerEra);
  const auto rest = static_cast<int>(monthsSince1970 - era * kMonthsPerEra);
  return (era * kDaysPerEra + daysSince1970(1970 + rest / 12, rest % 12 + 1, 1).value_or(0)) * kMillisPerDay;
}

int64_t Bins::indexOf(int64_t local) const {
  return width_.months != 0 ? floorDivide(monthsSince1970(local) - origin_, width_.months)
                            : floorDivide(inDateRange(Int128{local} - origin_), width_.millis);
}

int64_t Bins::startOfBin(int64_t millis, const TimeZone& zone) const {
  const int64_t local = zone.toLocal(millis);
  const Int128 index = indexOf(local);
  const int64_t edge =
      inDateRange(width_.months != 0 ? startOfMonth(origin_ + index * width_.months) : origin_ + index * width_.millis);
  const int64_t withSameOffset = inDateRange(Int128{edge} - (local - millis));
  const bool isShort = width_.months == 0 && width_.millis <= kMillisPerHour;
  return isShort && zone.toLocal(withSameOffset) == edge ? withSameOffset : zone.firstMomentFrom(edge);
}

}  // namespace mapfold
