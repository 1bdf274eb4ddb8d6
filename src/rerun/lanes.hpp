#pragma once

#include <algorithm>
#include <numeric>

#include "base/parallel.hpp"

namespace mapfold {

/// Shares threads among tasks that run side by side, the costliest first, each with workers in proportion to its cost.
/// So one large file gets all of them, and of many compressed files each gets one.
class Lanes {
 public:
  using Task = std::function<void(size_t index, size_t workers)>;

  Lanes(std::vector<uint64_t> costs, size_t threads)
      : costs_(std::move(costs)),
        threads_(threads),
        order_(costs_.size()),
        costLeft_(std::reduce(costs_.begin(), costs_.end(), uint64_t{1})),
        free_(threads) {
    std::iota(order_.begin(), order_.end(), 0);
    std::ranges::stable_sort(order_, std::greater(), [this](size_t index) { return costs_[index]; });
    const uint64_t most = costs_.empty() ? 0 : costs_[order_[0]];
    const bool isRestSlight = workersFor(most) == threads_ && costLeft_ - most < kSlightCost;
    count_ = isRestSlight ? 1 : std::clamp<size_t>(costs_.size(), 1, threads_);
  }

  /// Tasks that cost little in all need no second lane, which would only wait for the first task's workers.
  size_t count() const { return count_; }

  /// Calls `lane` on `count` threads, where it is to call `work`. Throws the failure with the lowest index.
  void run(const std::function<void()>& lane) {
    runWorkers(count(), lane);
    error_.rethrow();
  }

  /// Runs tasks until none is left. False if any has failed.
  bool work(const Task& task) {
    for (std::unique_lock lock(mutex_);;) {
      freed_.wait(lock, [this] { return free_ != 0; });
      if (next_ == order_.size()) return !error_.any();
      const size_t index = order_[next_++];
      const size_t workers = workersFor(costs_[index]);
      costLeft_ -= costs_[index];
      if (index > failed_) continue;
      free_ -= workers;
      lock.unlock();
      size_t failed = SIZE_MAX;
      try {
        task(index, workers);
      } catch (...) {
        error_.capture(failed = index);
      }
      lock.lock();
      failed_ = std::min(failed_, failed);
      free_ += workers;
      freed_.notify_all();
    }
  }

 private:
  /// In bytes of input: a few milliseconds.
  static constexpr uint64_t kSlightCost = 4 << 20;

  size_t workersFor(uint64_t cost) const {
    return std::clamp<size_t>((cost * threads_ + costLeft_ / 4 * 3) / costLeft_, 1, free_);
  }

  const std::vector<uint64_t> costs_;
  const size_t threads_;
  std::vector<size_t> order_;
  size_t count_;
  FirstError error_;

  std::mutex mutex_;
  std::condition_variable freed_;
  size_t next_ = 0;
  uint64_t costLeft_;
  size_t free_;
  size_t failed_ = SIZE_MAX;
};

}  // namespace mapfold
