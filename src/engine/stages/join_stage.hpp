#pragma once

#include "engine/exec/plan_run.hpp"
#include "engine/stages/join_rules.hpp"

namespace mapfold {

/// A reduce-side join of the stage's input, on the left, with another. See `mapfold::join` for its results.
std::unique_ptr<Source> joinStage(const JoinRules& rules, const std::function<std::unique_ptr<Source>()>& openRight,
                                  Opening opening);

}  // namespace mapfold
