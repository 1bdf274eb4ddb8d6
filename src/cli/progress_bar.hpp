#pragma once

#include <atomic>
#include <chrono>
#include <string>
#include <thread>

#include "cli/console.hpp"
#include "mapfold/execution.hpp"

namespace mapfold::cli {

/// Shows bytes, rate and time left on the status line, from a job's second second until it is destroyed.
class ProgressBar {
 public:
  /// Standard error is a terminal that can erase a line, and no other program of a pipeline is writing to it.
  static bool suitsTheScreen();

  /// `show` is called on a thread of its own, and last with an empty line.
  explicit ProgressBar(std::function<void(std::string_view)> show = showStatus);
  ProgressBar(const ProgressBar&) = delete;
  ~ProgressBar();

  /// Any thread may call it.
  void update(const Progress& progress);

 private:
  using Clock = std::chrono::steady_clock;

  std::string line() const;

  const Clock::time_point start_ = Clock::now();
  std::atomic<uint64_t> read_ = 0;
  std::atomic<uint64_t> total_ = 0;
  /// Of the grouping or sorting, or negative before it.
  std::atomic<int> percentGrouped_ = -1;
  std::jthread painter_;
};

}  // namespace mapfold::cli
