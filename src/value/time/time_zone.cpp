#include "value/time/time_zone.hpp"

#include <cctz/time_zone.h>

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "base/text.hpp"
#include "mapfold/error.hpp"
#include "value/time/date_text.hpp"
#include "value/time/dates.hpp"

namespace mapfold {
namespace {

using Moment = cctz::time_point<cctz::seconds>;

Moment momentAt(int64_t millis) { return Moment(cctz::seconds(floorDivide(millis, 1000))); }
int64_t millisOf(Moment moment) { return moment.time_since_epoch().count() * 1000; }

/// cctz also opens paths, and "localtime", which differs between machines.
bool isZoneName(std::string_view name) {
  const auto isAllowed = [](char c) {
    return isDigit(c) || isAsciiLetter(c) || c == '/' || c == '_' || c == '-' || c == '+';
  };
  return name[0] >= 'A' && name[0] <= 'Z' && std::ranges::all_of(name, isAllowed);
}

}  // namespace

/// A zone with a table of its offsets from 1970 to 2109, since cctz's own lookup writes a hint that all threads share.
class TimeZone::Rules {
 public:
  explicit Rules(cctz::time_zone zone) : zone_(zone) {
    Moment start{};
    for (cctz::time_zone::civil_transition next; millisOf(start) < kEnd;) {
      const Moment end = zone.next_transition(start, &next) ? zone.lookup(next.to).trans : momentAt(kEnd + 1000);
      periods_.push_back({millisOf(end), int64_t{zone.lookup(start).offset} * 1000});
      start = end;
    }
    uint16_t period = 0;
    for (size_t slice = 0; slice < firstPeriods_.size(); ++slice) {
      while (periods_[period].end <= static_cast<int64_t>(slice) << kSliceBits) ++period;
      firstPeriods_[slice] = period;
    }
  }

  int64_t offsetAt(int64_t millis) const {
    if (millis < 0 || millis >= kEnd) return int64_t{zone_.lookup(momentAt(millis)).offset} * 1000;
    const Period* period = &periods_[firstPeriods_[static_cast<size_t>(millis >> kSliceBits)]];
    while (period->end <= millis) ++period;
    return period->offset;
  }

  /// None if the offset changes within a day.
  std::optional<int64_t> steadyOffset(int64_t local) const {
    const int64_t offset = offsetAt(shifted(local, -kMillisPerDay));
    return offset == offsetAt(shifted(local, kMillisPerDay)) ? std::optional(offset) : std::nullopt;
  }

  cctz::time_zone::civil_lookup momentsOf(int64_t local) const {
    return zone_.lookup(cctz::civil_second(1970) + floorDivide(local, 1000));
  }

 private:
  static constexpr int kSliceBits = 32;  // 50 days
  static constexpr size_t kSlices = 1024;
  static constexpr int64_t kEnd = int64_t{kSlices} << kSliceBits;

  struct Period {
    int64_t end;
    int64_t offset;
  };

  cctz::time_zone zone_;
  std::vector<Period> periods_;
  std::array<uint16_t, kSlices> firstPeriods_{};
};

TimeZone::TimeZone(std::string_view name) {
  if (name.empty() || name == "UTC" || name == "GMT" || name == "Z") return;
  cctz::time_zone zone;
  if (const auto offset = parseOffset(name)) {
    fixedOffset_ = *offset;
  } else if (isZoneName(name) && cctz::load_time_zone(std::string(name), &zone)) {
    rules_ = std::make_shared<const Rules>(zone);
  } else {
    throw Error::usage(
        concat("there is no time zone named \"", printable(shortened(name)),
               "\": write an IANA name such as Europe/Paris (from the packages tzdata and tzdata-legacy), or an offset "
               "such as +05:30"),
        40485);
  }
}

void TimeZone::refuseRange() { throw Error("a date is out of range in this time zone"); }

int64_t TimeZone::offsetByRules(int64_t millis) const { return rules_->offsetAt(millis); }

int64_t TimeZone::offsetOf(int64_t local) const {
  if (const auto offset = rules_->steadyOffset(local)) return *offset;
  return millisOf(momentAt(local)) - millisOf(rules_->momentsOf(local).pre);
}

int64_t TimeZone::firstMomentFrom(int64_t local) const {
  if (rules_ == nullptr || rules_->steadyOffset(local)) return toUtc(local);
  const auto moments = rules_->momentsOf(local);
  return moments.kind == cctz::time_zone::civil_lookup::SKIPPED ? millisOf(moments.trans) : toUtc(local);
}

}  // namespace mapfold
