#include "engine/runtime.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <optional>

#include "base/option_names.hpp"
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

/// Calls `visit` for the folder of this process's control group and for each one above it.
template <class Visit>
void forEachControlGroup(const Visit& visit) {
  std::ifstream memberships("/proc/self/cgroup");
  for (std::string line; std::getline(memberships, line);) {
    const auto parts = split(line, ':');  // number:controllers:path, with no controllers in version 2
    if (parts.size() != 3 || !(parts[1].empty() || parts[1] == "memory")) continue;
    for (fs::path group = parts[2];; group = group.parent_path()) {
      visit(fs::path("/sys/fs/cgroup") / parts[1] / group.relative_path());
      if (!group.has_relative_path()) break;
    }
  }
}

uint64_t allowedMemory() {
  auto least = static_cast<uint64_t>(::sysconf(_SC_PHYS_PAGES)) * static_cast<uint64_t>(::sysconf(_SC_PAGESIZE));
  forEachControlGroup([&](const fs::path& group) {
    for (const char* name : {"memory.max", "memory.limit_in_bytes"}) {
      if (uint64_t limit = 0; std::ifstream(group / name) >> limit) least = std::min(least, limit);
    }
  });
  return least;
}

unsigned allowedCores() {
  cpu_set_t cores;
  uint64_t least =
      ::sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : ::sysconf(_SC_NPROCESSORS_ONLN);
  forEachControlGroup([&](const fs::path& group) {
    uint64_t quota = 0;
    uint64_t period = 0;
    if (std::ifstream(group / "cpu.max") >> quota >> period && period != 0)
      least = std::min(least, (quota + period - 1) / period);
  });
  return static_cast<unsigned>(std::max<uint64_t>(least, 1));
}

fs::path defaultTempDir() {
  const char* named = std::getenv("TMPDIR");
  return named != nullptr && *named != '\0' ? named : "/tmp";
}

}  // namespace

Runtime::Runtime(const Execution& execution)
    : memory(execution.memory != 0 ? execution.memory : allowedMemory() / 2),
      threads(execution.threads != 0
                  ? execution.threads
                  : static_cast<unsigned>(std::clamp<uint64_t>(memory / kBytesPerWorker, 1, allowedCores()))),
      tempDir(execution.tempDir.empty() ? defaultTempDir() : execution.tempDir),
      chunkBytes(execution.chunkBytes != 0 ? std::min(execution.chunkBytes, kMaxDocumentBytes) : kChunkBytes),
      interrupt(execution),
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
  const std::lock_guard lock(callbacks_);
  if (log_) log_(line);
}

void Runtime::report(const Progress& progress) const {
  if (!progress_) return;
  const std::lock_guard lock(callbacks_);
  progress_(progress);
}

}  // namespace mapfold
