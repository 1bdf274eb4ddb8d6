#pragma once

#include "engine/exec/plan_run.hpp"

namespace mapfold {

/// Gives one document, with an array under each name. `runBranch` writes that array's documents, given the input.
std::unique_ptr<Source> facetStage(
    const std::vector<std::string>& names,
    const std::function<void(size_t branch, const OpenInput& input, const Output& output)>& runBranch, Opening opening);

}  // namespace mapfold
