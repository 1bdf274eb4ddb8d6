#pragma once

#include "engine/functors.hpp"
#include "engine/job_context.hpp"
#include "engine/reduce_plan.hpp"
#include "engine/shuffle.hpp"
#include "input/source.hpp"
#include "query/filter.hpp"

namespace mapfold {

/// Maps the matching documents into a shuffle that has the plan's columns.
/// The pieces of positions count from `firstPiece`, so that parts of one input can be mapped apart.
JobFacts mapInto(Shuffle& shuffle, Source& source, const Filter& filter, const Functors& functors,
                 const ReducePlan& plan, uint64_t firstPiece = 0);

}  // namespace mapfold
