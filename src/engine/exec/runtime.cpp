#include "engine/exec/runtime.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <fstream>
#include <optional>

#include "base/option_names.hpp"
#include "base/process_limits.hpp"
#include "engine/exec/control_groups.hpp"
#include "engine/exec/shared_budget.hpp"
#include "input/tables.hpp"
#include "value/limits.hpp"

namespace mapfold {
namespace {

namespace fs = std::filesystem;

/// Small enough that a chunk, its index and a small table stay in one core's cache.
constexpr size_t kChunkBytes = 128 << 10;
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

fs::path defaultTempDir() {
  const char* named = std::getenv("TMPDIR");
  return named != nullptr && *named != '\0' ? named : "/tmp";
}

}  // namespace

Runtime::Runtime(const Execution& execution, const Interrupt& started)
    : share(takeShare(execution, started)),
      memory(std::min(share != nullptr        ? share->memory
                      : execution.memory != 0 ? execution.memory
                                              : allowedMemory() / 2,
                      mappableBytes() / 2)),
      threads(share != nullptr ? share->threads
              : execution.threads != 0
                  ? execution.threads
                  : static_cast<unsigned>(std::clamp<uint64_t>(memory / kBytesPerWorker, 1, allowedCores()))),
      tempDir(execution.tempDir.empty() ? defaultTempDir() : execution.tempDir),
      chunkBytes(execution.chunkBytes != 0 ? std::min(execution.chunkBytes, kMaxDocumentBytes) : kChunkBytes),
      interrupt(started),
      tables(std::make_shared<Tables>(threads, tempDir, [this](std::string_view line) { tell(line); })),
      progress_(execution.progress),
      log_(execution.log) {
  if (memory < kLeastMemory)
    throw Error::usage(concat(option("--memory"), " of ", memory, " bytes is too little: give a size such as 256M"));
  if (threads > kMostThreads) throw Error::usage(concat(option("--threads"), " is ", kMostThreads, " at most"));
  if (std::error_code missing; !execution.tempDir.empty() && !fs::is_directory(tempDir, missing)) {
    throw Error::usage(concat(option("--temp-dir", tempDir.string()), " is not a folder"));
  }
}

size_t Runtime::maxDocumentBytes() const {
  constexpr uint64_t kMongoDbLimit = 16 << 20;
  return std::clamp<uint64_t>(memory / 4, kMongoDbLimit, kMaxDocumentBytes);
}

void Runtime::log(std::string_view line) const {
  // After a wrong guess, the job will start again.
  if (log_ && tables->confirm()) tell(line);
}

void Runtime::tell(std::string_view line) const {
  const std::lock_guard lock(callbacks_);
  if (log_) log_(line);
}

void Runtime::report(const Progress& input) const {
  if (!progress_) return;
  const std::lock_guard lock(callbacks_);
  soFar_.bytesRead = input.bytesRead;
  soFar_.totalBytes = input.totalBytes;
  progress_(soFar_);
}

void Runtime::reportParts(uint64_t done, uint64_t total) const {
  if (!progress_) return;
  const std::lock_guard lock(callbacks_);
  soFar_.partsDone = done;
  soFar_.totalParts = total;
  progress_(soFar_);
}

void Runtime::reportWritten(uint64_t moreDocuments) const {
  if (!progress_) return;
  const std::lock_guard lock(callbacks_);
  soFar_.documentsWritten += moreDocuments;
  progress_(soFar_);
}

}  // namespace mapfold
