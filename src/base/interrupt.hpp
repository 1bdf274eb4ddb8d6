#pragma once

#include <chrono>
#include <stop_token>

#include "base/text.hpp"
#include "mapfold/error.hpp"
#include "mapfold/execution.hpp"

namespace mapfold {

/// Tells whether a job has to end early. The time limit counts from construction. Any thread may ask.
class Interrupt {
 public:
  explicit Interrupt(const Execution& execution) : stop_(execution.stop), maxTime_(execution.maxTime) {}

  bool requested() const { return stop_.stop_requested() || timedOut(); }

  void check() const {
    if (stop_.stop_requested()) throw Error("the job was cancelled", Error::Kind::Cancelled);
    if (timedOut())
      throw Error(concat("the job passed its time limit of ", maxTime_.count(), " ms"), Error::Kind::Cancelled,
                  kMaxTimeExpired);
  }

 private:
  static constexpr int kMaxTimeExpired = 50;
  using Clock = std::chrono::steady_clock;

  bool timedOut() const {
    return maxTime_.count() > 0 &&
           std::chrono::duration_cast<std::chrono::milliseconds>(Clock::now() - start_) > maxTime_;
  }

  std::stop_token stop_;
  std::chrono::milliseconds maxTime_;
  Clock::time_point start_ = Clock::now();
};

/// For a process that a signal is ending: from now on, waits that have no `Interrupt` at hand give up too.
void abandonWaits();
/// Throws a cancellation after `abandonWaits`.
void checkNotAbandoned();

}  // namespace mapfold
