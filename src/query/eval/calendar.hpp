#pragma once

#include <cstdint>

#include "base/bytes.hpp"
#include "value/time/dates.hpp"
#include "value/time/time_zone.hpp"

/// Steps through the calendar, for `bucket` and the date operators.
namespace mapfold {

/// So many months or so many milliseconds.
struct Period {
  int64_t months = 0;
  int64_t millis = 0;
};

/// Throws unless it fits a date.
int64_t inDateRange(Int128 millis);

int64_t monthsSince1970(int64_t local);
/// As a local time.
Int128 startOfMonth(Int128 monthsSince1970);

/// Cuts local time into equal periods, one of which starts at `origin`. For months, that must start a month.
class Bins {
 public:
  Bins(Period width, int64_t origin) : width_(width), origin_(width.months != 0 ? monthsSince1970(origin) : origin) {}

  int64_t indexOf(int64_t local) const;
  /// The moment at which the bin of a moment starts. An hour that clocks repeat has its own bins, if they fit in it.
  int64_t startOfBin(int64_t millis, const TimeZone& zone) const;

 private:
  Period width_;
  int64_t origin_;
};

}  // namespace mapfold
