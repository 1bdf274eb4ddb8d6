#pragma once

#include <mutex>
#include <string_view>

#include "base/interrupt.hpp"
#include "mapfold/execution.hpp"

namespace mapfold {

/// An `Execution` with its defaults filled in and its clock started. One serves all stages of a job.
class Runtime {
 public:
  explicit Runtime(const Execution& execution);

  /// Passes a line to `Execution::log`. Any thread may call it.
  void log(std::string_view line) const;
  void report(const Progress& progress) const;

  unsigned threads;
  uint64_t memory;
  std::filesystem::path tempDir;
  size_t chunkBytes;
  Interrupt interrupt;

 private:
  std::function<void(const Progress&)> progress_;
  std::function<void(std::string_view)> log_;
  mutable std::mutex callbacks_;
};

}  // namespace mapfold
