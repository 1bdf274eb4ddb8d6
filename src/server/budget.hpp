#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>

#include "mapfold/execution.hpp"

namespace mapfold::server {

/// One limit of memory and threads, shared out among all connections. Any thread may use it.
///
/// A running job cannot give memory back, so each of the few that may run at once has a fixed share.
class Budget {
 public:
  explicit Budget(const Execution& whole);

  unsigned jobsAtOnce() const { return jobsAtOnce_; }
  const std::filesystem::path& tempDir() const { return job_.tempDir; }

  /// Counts as a running job while it lives.
  class Share {
   public:
    Share(Budget& budget, std::stop_token stop);
    Share(const Share&) = delete;
    ~Share() { --budget_.running_; }

    const Execution& execution() const { return execution_; }

   private:
    Budget& budget_;
    Execution execution_;
  };

  /// For a message on its way. False if such messages have all their memory.
  bool reserve(size_t bytes);
  void release(size_t bytes) { inTransit_ -= bytes; }

 private:
  uint64_t memory_;
  unsigned threads_;
  unsigned jobsAtOnce_;
  /// What a job gets that runs alone.
  Execution job_;
  std::atomic<unsigned> running_ = 0;
  std::atomic<size_t> inTransit_ = 0;
};

}  // namespace mapfold::server
