#pragma once

#include "api/job.hpp"

namespace mapfold {

/// What a job's states depend on beside its plan. With a cache, they read the functors' files.
PlanIdentity identityOf(const Map& map, const Reduce& reduce, const Options& options);
PlanIdentity identityOf(const Json& pipeline, const AggregateOptions& options);

/// Runs a job that has a cache, or follows its input.
Response runAgain(const Job& job, const CollectionData& input);

}  // namespace mapfold
