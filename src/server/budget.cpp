#include "server/budget.hpp"

#include <algorithm>
#include <utility>

#include "engine/exec/runtime.hpp"

namespace mapfold::server {
namespace {

/// More than one, so that a long job does not hold up all others. Few, so that each has much of the memory.
constexpr unsigned kMostJobs = 4;
/// Room for a JavaScript heap beside the largest message.
constexpr uint64_t kBytesPerJob = 128 << 20;

}  // namespace

Budget::Budget(const Execution& whole) : job_(whole) {
  const Runtime all(whole);
  memory_ = all.memory;
  threads_ = all.threads;
  jobsAtOnce_ = static_cast<unsigned>(std::clamp<uint64_t>(memory_ / kBytesPerJob, 1, std::min(threads_, kMostJobs)));
  // The session keeps an eighth for cursors, messages take a sixteenth, and the last is for the code and connections.
  job_.memory = memory_ / 4 * 3 / jobsAtOnce_;
  job_.threads = Runtime(job_).threads;
  job_.tempDir = all.tempDir;
}

Budget::Share::Share(Budget& budget, std::stop_token stop) : budget_(budget), execution_(budget.job_) {
  execution_.threads = std::clamp(budget.threads_ / ++budget.running_, 1U, execution_.threads);
  execution_.stop = std::move(stop);
}

bool Budget::reserve(size_t bytes) {
  if ((inTransit_ += bytes) <= memory_ / 16) return true;
  release(bytes);
  return false;
}

}  // namespace mapfold::server
