#pragma once

#include "api/job.hpp"

namespace mapfold {

/// What a job's states depend on beside its plan. Empty with no cache.
PlanIdentity identityOf(const Map& map, const Reduce& reduce, const Options& options);
PlanIdentity identityOf(Value stages, const AggregateOptions& options);

/// Runs a job from its cache, or following its input, or else once.
Response runAsAsked(const Job& job, const CollectionData& input);

}  // namespace mapfold
