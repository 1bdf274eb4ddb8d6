#pragma once

#include "engine/group/group_stage.hpp"

/// The map steps of the two kinds of `Map`. The functors and the plan must outlive them.
namespace mapfold {

/// For `Map::emitted`: keys and values go from column to state, and no object is built that is only taken apart.
MapStep emitStep(const Functors& functors, const ReducePlan& plan);
/// For `Map::make`.
MapStep functorStep(const Functors& functors, const ReducePlan& plan);

inline std::string labelOf(const Map& map) { return concat("map", map.text.empty() ? "" : " ", map.text); }

}  // namespace mapfold
