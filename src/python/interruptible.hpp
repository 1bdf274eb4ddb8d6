#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <stop_token>
#include <thread>

#include "python/values.hpp"

namespace mapfold::python {

/// Runs the library's work without the GIL, and stops it when a handler of a signal raises, as that of Ctrl-C does.
/// Python runs handlers only on its main thread, so the caller either just waits, or must `poll`.
class Interruptible {
 public:
  std::stop_token token() const { return stop_.get_token(); }

  /// On a thread of its own.
  void runApart(const std::function<void()>& work);
  /// For work that calls back into Python, and calls `poll` now and then.
  void runHere(const std::function<void()>& work);
  /// Any thread may call it, and it costs little.
  void poll();

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::milliseconds kPatience{40};

  const std::thread::id caller_ = std::this_thread::get_id();
  Clock::time_point polled_ = Clock::now();
  std::stop_source stop_;
  std::optional<py::error_already_set> raised_;
};

}  // namespace mapfold::python
