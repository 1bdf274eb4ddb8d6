#pragma once

#include "engine/plan/plan.hpp"

namespace mapfold {

/// The plan as it will run, if that much is wanted of its results.
Plan optimized(Plan plan, const Wanted& wanted);
Plan optimized(Plan plan, Output::Encoding encoding);

}  // namespace mapfold
