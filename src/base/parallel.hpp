#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

namespace mapfold {

/// Lets workers through one at a time, in the order of their tickets, from 0.
class Turnstile {
 public:
  /// False once the turnstile is closed.
  bool await(uint64_t ticket) {
    // Most waits are shorter than falling asleep and being woken.
    constexpr std::chrono::microseconds kSpin{300};
    const auto ready = [&] { return turn() >= ticket; };
    for (const auto start = Clock::now(); !ready() && Clock::now() - start < kSpin;) std::this_thread::yield();
    if (!ready()) {
      std::unique_lock lock(mutex_);
      changed_.wait(lock, ready);
    }
    return !closed();
  }
  void next() { advance(false); }
  void close() { advance(true); }
  bool closed() const { return turn() == kClosed; }
  /// No ticket, once it is closed.
  uint64_t turn() const { return turn_.load(std::memory_order_acquire); }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr uint64_t kClosed = UINT64_MAX;

  void advance(bool closing) {
    {
      const std::lock_guard lock(mutex_);
      turn_.store(closing || closed() ? kClosed : turn_ + 1, std::memory_order_release);
    }
    changed_.notify_all();
  }

  std::atomic<uint64_t> turn_ = 0;
  std::mutex mutex_;
  std::condition_variable changed_;
};

/// Keeps the failure with the lowest ticket, which is the one that a serial run would have met.
class FirstError {
 public:
  /// Call it in a catch block.
  void capture(uint64_t ticket) {
    const std::lock_guard lock(mutex_);
    if (error_ != nullptr && ticket >= ticket_) return;
    error_ = std::current_exception();
    ticket_ = ticket;
    any_ = true;
  }
  bool any() const { return any_; }
  /// Call it when the workers have ended.
  void rethrow() const {
    if (error_ != nullptr) std::rethrow_exception(error_);
  }

 private:
  std::mutex mutex_;
  std::exception_ptr error_;
  uint64_t ticket_ = 0;
  std::atomic<bool> any_ = false;
};

struct Strictness;
/// That of the job for which this thread works. See value/strictness.hpp.
inline thread_local const Strictness* threadStrictness = nullptr;

/// What a thread works for. `runWorkers` hands it on, so that a job which a callback starts knows the job around it.
inline thread_local std::weak_ptr<const void> enclosingWork;

/// Runs `work` for the caller's job on `count` threads, its own among them, and rethrows a failure when all have ended.
inline void runWorkers(size_t count, const std::function<void()>& work) {
  FirstError error;
  const auto guarded = [&, strictness = threadStrictness] {
    threadStrictness = strictness;
    try {
      work();
    } catch (...) {
      error.capture(0);
    }
  };
  {
    std::vector<std::jthread> others;
    for (size_t i = 1; i < count; ++i) {
      others.emplace_back([&guarded, enclosing = enclosingWork] {
        enclosingWork = enclosing;
        guarded();
      });
    }
    guarded();
  }
  error.rethrow();
}

}  // namespace mapfold
