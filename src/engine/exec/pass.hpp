#pragma once

#include "engine/exec/plan_run.hpp"
#include "engine/exec/spool.hpp"

/// The two ways to read a source to its end on several workers. The failure is that of the first bad document.
namespace mapfold {

/// One worker's part in a `scan`. It is made, used and destroyed on one thread.
class ScanWorker {
 public:
  virtual ~ScanWorker() = default;
  virtual void beginChunk(uint64_t /*ticket*/) {}
  virtual void take(const Batch& batch) = 0;
  /// See `DocumentSink::sample`.
  virtual void sample(Value /*document*/) {}
  virtual void endChunk() {}
  /// Called if the pass has had no failure so far.
  virtual void finish(JobFacts& /*facts*/) {}
};

/// Gives each batch to some worker, in no particular order. `makeWorker` is told how many workers there are.
void scan(PlanRun& run, Source& source, const std::function<std::unique_ptr<ScanWorker>(size_t workers)>& makeWorker,
          size_t mostWorkers = SIZE_MAX);

/// Writes the documents in order, and returns their number. A limit other than zero stops the reading.
uint64_t writeInOrder(PlanRun& run, Source& source, const Output& output, uint64_t limit = 0);

/// The same into a stage's spool, or an output that leads to one, where a row of totals keeps its mark.
void writeToSpool(PlanRun& run, std::unique_ptr<Source> source, const Output& output, uint64_t limit = 0);
std::shared_ptr<const Spool> spooled(PlanRun& run, std::unique_ptr<Source> source, uint64_t limit = 0);

inline size_t workersFor(const Runtime& runtime, uint64_t tasks) {
  return std::clamp<uint64_t>(tasks, 1, runtime.threads);
}

}  // namespace mapfold
