#include "engine/exec/resources.hpp"

#include <sched.h>
#include <unistd.h>
#include <algorithm>
#include <chrono>
#include <fstream>
#include <mutex>
#include <optional>

#include "base/option_names.hpp"
#include "base/process_limits.hpp"
#include "base/text.hpp"
#include "engine/exec/control_groups.hpp"
#include "mapfold/error.hpp"

namespace mapfold {

namespace {

constexpr uint64_t kLeastMemory = 64 << 10;
constexpr unsigned kMostThreads = 1024;
/// Roughly what a worker needs before it holds any group.
constexpr uint64_t kBytesPerWorker = 16 << 20;

/// They are read once a second at most, since a session makes a runtime for each command.
GroupLimits groupLimits() {
  using Clock = std::chrono::steady_clock;
  static std::mutex mutex;
  static std::optional<Clock::time_point> readAt;
  static GroupLimits limits;
  const std::lock_guard lock(mutex);
  if (!readAt || Clock::now() - *readAt > std::chrono::seconds(1)) {
    std::string memberships;
    std::getline(std::ifstream("/proc/self/cgroup"), memberships, '\0');
    limits = readGroupLimits(memberships, "/sys/fs/cgroup");
    readAt = Clock::now();
  }
  return limits;
}

uint64_t allowedMemory() {
  const auto machine =
      static_cast<uint64_t>(::sysconf(_SC_PHYS_PAGES)) * static_cast<uint64_t>(::sysconf(_SC_PAGESIZE));
  return std::min(machine, groupLimits().memory);
}

unsigned allowedCores() {
  cpu_set_t cores;
  const uint64_t usable =
      ::sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : ::sysconf(_SC_NPROCESSORS_ONLN);
  return static_cast<unsigned>(std::max<uint64_t>(std::min(usable, groupLimits().cores), 1));
}

}  // namespace

uint64_t memoryToUse(uint64_t asked) {
  const uint64_t memory = std::min(asked != 0 ? asked : allowedMemory() / 2, mappableBytes() / 2);
  if (memory < kLeastMemory)
    throw Error::usage(
        concat(option("Execution::memory"), " of ", memory, " bytes is too little: give a size such as 256M"));
  return memory;
}

unsigned threadsToUse(unsigned asked, uint64_t memory) {
  if (asked > kMostThreads) throw Error::usage(concat(option("Execution::threads"), " is ", kMostThreads, " at most"));
  return asked != 0 ? asked : static_cast<unsigned>(std::clamp<uint64_t>(memory / kBytesPerWorker, 1, allowedCores()));
}

}  // namespace mapfold
