#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <string_view>

#include "base/interrupt.hpp"
#include "mapfold/execution.hpp"
#include "value/strictness.hpp"

namespace mapfold {

class Tables;
struct BudgetShare;

/// An `Execution` with its defaults filled in and its clock started. One serves all stages of a job.
class Runtime {
 public:
  /// With a shared budget, it waits for its share, and holds it to its end.
  explicit Runtime(const Execution& execution) : Runtime(execution, Interrupt(execution)) {}

  /// Passes a line to `Execution::log`. Any thread may call it.
  void log(std::string_view line) const;
  // These three tell `Execution::progress` what is new. Any thread may call them.
  /// Takes only the bytes.
  void report(const Progress& input) const;
  /// Of the grouping or sorting whose results are being read.
  void reportParts(uint64_t done, uint64_t total) const;
  void reportWritten(uint64_t moreDocuments) const;

  /// Whoever reads a document holds several times its size.
  size_t maxDocumentBytes() const;

  // How the memory limit is shared out. The last tenth is for the code and the input's buffers.
  /// For each of the workers that fill a shuffle.
  size_t groupBytes(size_t workers) const { return memory / 2 / workers; }
  /// For each of the two or three spools that a job has at one time.
  size_t spoolBytes() const { return memory / 16; }
  /// For one worker's values of one key, for its output, and for its windows on spilled runs: each has this much.
  size_t bufferBytes() const { return memory / 16 / threads; }

  std::shared_ptr<const BudgetShare> share;
  uint64_t memory;
  unsigned threads;
  std::filesystem::path tempDir;
  size_t chunkBytes;
  Interrupt interrupt;
  std::chrono::system_clock::time_point start = std::chrono::system_clock::now();
  Strictness strictness;
  /// Each worker of a pass calls it first, keeps the result while it works, and calls that if all has gone well.
  std::function<std::function<void()>()> enterWorker = [] { return [] {}; };
  /// The types of the columns of the job's CSV. See `attempt`.
  std::shared_ptr<Tables> tables;
  /// JavaScript has read the clock or drawn at random, so another run may give another answer.
  mutable std::atomic<bool> metChance = false;

 private:
  Runtime(const Execution& execution, const Interrupt& started);
  void tell(std::string_view line) const;

  std::function<void(const Progress&)> progress_;
  std::function<void(std::string_view)> log_;
  mutable std::mutex callbacks_;
  mutable Progress soFar_;
};

}  // namespace mapfold
