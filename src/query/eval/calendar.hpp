#pragma once

#include <cstdint>
#include <utility>

#include "base/bytes.hpp"
#include "query/eval/kernel.hpp"
#include "value/time/dates.hpp"
#include "value/time/times.hpp"

/// What the calls on times and the date operators share.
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

struct TimeLayout {
  TimeFormat format;
  TimeZone zone;
};

/// Writes the times of a batch, in one layout. Neighbouring documents tend to be of one day.
class TimeWriter : public Call {
 public:
  using Call::Call;

  std::string_view write(int64_t millis, const TimeLayout& layout, uint32_t nanos = 0) {
    const int64_t local = layout.zone.toLocal(millis);
    const int64_t day = floorDivide(local, kMillisPerDay);
    if (std::exchange(day_, day) != day || !layout.format.isOfDay())
      text_ = layout.format.write(millis, local, arena, nanos);
    return text_;
  }

 private:
  int64_t day_ = INT64_MIN;
  std::string_view text_;
};

}  // namespace mapfold
