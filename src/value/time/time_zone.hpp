#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

namespace mapfold {

/// A time zone of the system's IANA database, or a fixed offset. It is immutable and cheap to copy.
/// A local time is what the zone's clocks show, counted in milliseconds as if it were UTC.
class TimeZone {
 public:
  /// UTC.
  TimeZone() = default;
  /// "Europe/Paris" or "+05:30". Empty is UTC. An unknown name is a usage error.
  explicit TimeZone(std::string_view name);

  bool isUtc() const { return rules_ == nullptr && fixedOffset_ == 0; }
  /// The milliseconds by which clocks are ahead of UTC at a moment.
  int64_t offsetAt(int64_t millis) const { return rules_ == nullptr ? fixedOffset_ : offsetByRules(millis); }
  /// Throws if the result is out of range, as does `toUtc`.
  int64_t toLocal(int64_t millis) const { return shifted(millis, offsetAt(millis)); }
  /// A time that clocks show twice is the earlier moment. One that they skip is read with the offset before the gap.
  int64_t toUtc(int64_t local) const { return shifted(local, rules_ == nullptr ? -fixedOffset_ : -offsetOf(local)); }
  /// The first moment at which clocks show this time or a later one.
  int64_t firstMomentFrom(int64_t local) const;

 private:
  class Rules;

  static int64_t shifted(int64_t millis, int64_t offset) {
    if (__builtin_add_overflow(millis, offset, &millis)) refuseRange();
    return millis;
  }
  [[noreturn]] static void refuseRange();
  int64_t offsetByRules(int64_t millis) const;
  int64_t offsetOf(int64_t local) const;

  std::shared_ptr<const Rules> rules_;
  int64_t fixedOffset_ = 0;
};

}  // namespace mapfold
