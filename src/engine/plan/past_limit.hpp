#pragma once

#include "engine/plan/plan.hpp"

namespace mapfold {

/// For an optimized plan that has run. If a limit ended its scan before some path or type was seen, this reads the
/// input again until all have been, and throws if it ends first. Input that cannot be read again gets a note.
void checkPastLimit(const Plan& plan, PlanRun& run, const OpenInput& input);

}  // namespace mapfold
