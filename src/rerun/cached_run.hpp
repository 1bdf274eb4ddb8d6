#pragma once

#include "mapfold/rerun.hpp"
#include "store/collection_data.hpp"

namespace mapfold {

/// What a plan does not show of itself, but its states depend on.
struct PlanIdentity {
  /// Functors as they were given, and all that expressions can read beside documents.
  std::string text{};
  /// Some functor is not built in, so the code of the whole program counts.
  bool hasOwnCode = false;
  /// Nor is it from a plug-in, so only `Cache::key` can tell it from another.
  bool needsKey = false;
};

/// Runs a plan that has its scan. It reads only what the cache lacks, and writes what `runPlan` would.
JobFacts runCached(const Runtime& runtime, const Plan& plan, const CollectionData& input, const Cache& cache,
                   const PlanIdentity& identity, const Output& output, CacheUse& use);

}  // namespace mapfold
