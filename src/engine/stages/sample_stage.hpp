#pragma once

#include "engine/exec/plan_run.hpp"
#include "mapfold/options.hpp"

namespace mapfold {

/// Which documents it takes depends only on their numbers and the seed. They keep their order.
std::unique_ptr<Source> sampleStage(const Sample& sample, Opening opening);

}  // namespace mapfold
