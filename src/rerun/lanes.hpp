#pragma once

#include <algorithm>
#include <numeric>
#include <span>

#include "base/parallel.hpp"

namespace mapfold {

/// Shares threads among tasks that run side by side, each with workers in proportion to its cost. So one large file
/// gets all of them, and of many compressed files each gets one. Tasks start in order.
class Lanes {
 public:
  using Task = std::function<void(size_t index, size_t workers)>;

  Lanes(std::span<const uint64_t> costs, size_t threads)
      : costs_(costs),
        total_(std::reduce(costs.begin(), costs.end(), uint64_t{1})),
        threads_(threads),
        free_(threads) {}

  size_t count() const { return std::clamp<size_t>(costs_.size(), 1, threads_); }

  /// Calls `lane` on `count` threads, where it is to call `work`. Throws the failure of the first task.
  void run(const std::function<void()>& lane) {
    runWorkers(count(), lane);
    error_.rethrow();
  }

  /// Runs tasks until none is left. False if any has failed.
  bool work(const Task& task) {
    for (;;) {
      std::unique_lock turn(turn_);
      if (next_ == costs_.size() || error_.any()) return !error_.any();
      const size_t index = next_++;
      const size_t workers = std::clamp<size_t>((costs_[index] * threads_ + total_ / 2) / total_, 1, threads_);
      for (size_t free = 0; (free = free_) < workers;) free_.wait(free);
      free_ -= workers;
      turn.unlock();
      try {
        task(index, workers);
      } catch (...) {
        error_.capture(index);
      }
      free_ += workers;
      free_.notify_all();
    }
  }

 private:
  const std::span<const uint64_t> costs_;
  const uint64_t total_;
  const size_t threads_;
  std::mutex turn_;
  size_t next_ = 0;
  std::atomic<size_t> free_;
  FirstError error_;
};

}  // namespace mapfold
