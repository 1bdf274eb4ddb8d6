#pragma once

#include "mapfold/value.hpp"
#include "value/time/time_zone.hpp"

namespace mapfold {

/// What the strict checks need to know of a job. It goes with the job's threads, so that a check lives in its operation
/// alone and holds whichever front end made that, even a reducer that C++ built before there was a job. An operation
/// asks for it only once it has met a suspect value.
struct Strictness {
  /// Makes it the current one of this thread, and of the workers that the thread starts.
  class Scope {
   public:
    explicit Scope(const Strictness& strictness);
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

   private:
    const Strictness* outer_;
  };

  /// Outside a job, the checks are off.
  static const Strictness& current();

  bool on = false;
  /// Remedies are written as stages, and not as options.
  bool inPipeline = false;
  /// Of times that are written with no offset.
  TimeZone zone{};
  /// An input has dates of its own past the millisecond, as Arrow has, and they must not be cut. Set by its scan.
  mutable bool exactDates = false;
};

/// What the text of a date must show past its millisecond.
inline uint32_t exactNanos(Value date) {
  return date.dateNanos() != 0 && Strictness::current().exactDates ? date.dateNanos() : 0;
}

[[noreturn]] void refuseCuttingDate(Value date, std::string_view use);

/// The `bits` of a value, for a `use` that has only milliseconds if it is a date.
inline int64_t wholeMillis(Value date, std::string_view use) {
  if (exactNanos(date) != 0 && Strictness::current().on) [[unlikely]]
    refuseCuttingDate(date, use);
  return date.bits();
}

}  // namespace mapfold
