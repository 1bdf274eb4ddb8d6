#pragma once

#include "mapfold/registry.hpp"

namespace mapfold {

void addBuiltinMaps(Registry& registry);
void addBuiltinReducers(Registry& registry);

}  // namespace mapfold
