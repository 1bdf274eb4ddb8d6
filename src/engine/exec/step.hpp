#pragma once

#include <optional>

#include "engine/exec/plan_run.hpp"
#include "value/failure.hpp"

namespace mapfold {

/// One worker's part in a streaming stage. It is made, used and destroyed on one thread.
class Step {
 public:
  virtual ~Step() = default;
  /// Called first, for a step whose work on one batch can be long.
  virtual void obey(const Interrupt& /*interrupt*/) {}
  virtual void beginChunk(uint64_t /*ticket*/) {}
  /// Gives `next` any number of batches. False, as soon as `next` says so, ends the chunk.
  virtual bool take(const Batch& batch, DocumentSink& next) = 0;
  /// A step that changes documents keeps it from `next`.
  virtual void sample(Value document, DocumentSink& next) { next.sample(document); }
  virtual void finish(JobFacts& /*facts*/) {}
};

/// Runs on the input's workers, chunk by chunk, so streaming stages fuse with the scan. The locator knows the input's
/// marks.
std::unique_ptr<Source> throughSteps(PlanRun& run, std::unique_ptr<Source> input,
                                     std::function<std::unique_ptr<Step>(const Locator&)> makeStep);

inline std::unique_ptr<Source> throughSteps(Opening& opening,
                                            std::function<std::unique_ptr<Step>(const Locator&)> makeStep) {
  return throughSteps(opening.run, std::move(opening.input), std::move(makeStep));
}

/// "file:line" or, for a result, its key.
std::string placeOf(const Document& document);

/// Gives `use` what `compute(batch)` returns. Work on columns cannot tell which row failed, so after a failure the rows
/// are computed and used one by one, and the first error gets its place and `label`. `use` returns false to stop.
template <class Compute, class Use>
bool computeThenUse(const Batch& batch, const std::string& label, const Compute& compute, const Use& use) {
  std::optional<decltype(compute(batch))> result;
  try {
    result.emplace(compute(batch));
  } catch (...) {
    if (batch.rows.size() == 1) rethrowAt(placeOf(batch.document(batch.rows[0])), label);
  }
  if (result) return use(batch, *result);
  for (size_t i = 0; i < batch.rows.size(); ++i) {
    if (!computeThenUse(batch.only(batch.rows.subspan(i, 1)), label, compute, use)) return false;
  }
  return true;
}

}  // namespace mapfold
