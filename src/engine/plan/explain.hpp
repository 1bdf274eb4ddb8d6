#pragma once

#include "engine/plan/plan.hpp"

namespace mapfold {

/// A line for the scan and for each node of an optimized plan, as the documents flow. A branch is indented under its
/// node.
std::string explain(const Plan& plan);

}  // namespace mapfold
