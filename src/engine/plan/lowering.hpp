#pragma once

#include "engine/plan/plan.hpp"

namespace mapfold {

/// Turns the nodes of an optimized plan into the engine's stages. The plan must outlive them.

/// The documents, for a pass of the caller's.
std::unique_ptr<Source> openPlan(const Plan& plan, PlanRun& run, const OpenInput& input);

/// Writes the documents in order, and returns their number.
uint64_t writePlan(const Plan& plan, PlanRun& run, const OpenInput& input, const Output& output);

/// A run that shares the runtime's memory among the plan's stages.
PlanRun runOf(const Plan& plan, const Runtime& runtime);

}  // namespace mapfold
