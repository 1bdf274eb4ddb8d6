#pragma once

#include <functional>
#include <memory>
#include <mutex>

#include "engine/runtime.hpp"
#include "input/source.hpp"
#include "mapfold/skipped.hpp"
#include "query/filter.hpp"

namespace mapfold {

/// One worker's part in a scan. It is made, used and destroyed on one thread.
class ScanWorker {
 public:
  virtual ~ScanWorker() = default;
  /// Must call `scan`, which makes all the calls for chunks.
  virtual void around(const std::function<void()>& scan) { scan(); }
  virtual void beginChunk(uint64_t ticket, const Locator& locator) = 0;
  virtual void take(const Document& document) = 0;
  /// Also called when the chunk fails, so that a queued failure of an earlier document comes first.
  virtual void endChunk() = 0;
  /// Called if the whole scan has had no failure so far.
  virtual void finish() = 0;
};

/// Gives each matching document to one of several workers, in no particular order. A failure is that of the first bad
/// document. `makeWorker` is told how many workers there are.
Skipped scan(const Runtime& runtime, Source& source, const Filter& filter, bool serial,
             const std::function<std::unique_ptr<ScanWorker>(size_t workers)>& makeWorker);

/// `filter.matches`, with the document's place on a failure.
bool matchesAt(const Filter& filter, const Document& document, Arena& scratch);

inline size_t workersFor(const Runtime& runtime, uint64_t tasks) {
  return std::clamp<uint64_t>(tasks, 1, runtime.threads);
}

}  // namespace mapfold
