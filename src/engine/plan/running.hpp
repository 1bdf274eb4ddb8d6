#pragma once

#include "engine/plan/plan.hpp"

namespace mapfold {

/// Optimizes a copy, and writes its documents in order, within the runtime's memory.
JobFacts runPlan(const Plan& stated, const Runtime& runtime, const OpenInput& input, const Output& output);

}  // namespace mapfold
