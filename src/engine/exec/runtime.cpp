#include "engine/exec/runtime.hpp"

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <optional>

#include "base/option_names.hpp"
#include "engine/exec/resources.hpp"
#include "engine/exec/shared_budget.hpp"
#include "input/tables.hpp"
#include "value/limits.hpp"

namespace mapfold {
namespace {

namespace fs = std::filesystem;

/// Small enough that a chunk, its index and a small table stay in one core's cache.
constexpr size_t kChunkBytes = 128 << 10;

fs::path defaultTempDir() {
  const char* named = std::getenv("TMPDIR");
  return named != nullptr && *named != '\0' ? named : "/tmp";
}

}  // namespace

Runtime::Runtime(const Execution& execution, const Interrupt& started)
    : share(takeShare(execution, started)),
      memory(memoryToUse(share != nullptr ? share->memory : execution.memory)),
      threads(threadsToUse(share != nullptr ? share->threads : execution.threads, memory)),
      tempDir(execution.tempDir.empty() ? defaultTempDir() : execution.tempDir),
      chunkBytes(execution.chunkBytes != 0 ? std::min(execution.chunkBytes, kMaxDocumentBytes) : kChunkBytes),
      interrupt(started),
      tables(std::make_shared<Tables>(threads, tempDir, [this](std::string_view line) { tell(line); })),
      progress_(execution.progress),
      log_(execution.log) {
  if (std::error_code missing; !execution.tempDir.empty() && !fs::is_directory(tempDir, missing)) {
    throw Error::usage(concat(option("Execution::tempDir", tempDir.string()), " is not a folder"));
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
