#pragma once

#include "engine/functors.hpp"
#include "engine/job_context.hpp"
#include "engine/output.hpp"
#include "engine/reduce_plan.hpp"
#include "engine/shuffle.hpp"

namespace mapfold {

/// Reduces and finalizes each key of a filled shuffle, and writes `{_id, value}` in key order.
/// `forResuming`: see `KeyReducer`.
JobFacts reduceFrom(const Shuffle& shuffle, const Functors& functors, const ReducePlan& plan, const Output& output,
                    bool forResuming = false);

}  // namespace mapfold
