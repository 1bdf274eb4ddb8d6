#pragma once

#include <utility>

#include "mapfold/reduce.hpp"

namespace mapfold {

/// The numbers that a sort would put at `rank`, from 0, and after it: the same one, at the end. If any is NaN, both
/// are. It reads the numbers a few times, and copies only a few thousand.
std::pair<Value, Value> numbersAtRank(const Values& numbers, size_t rank);

}  // namespace mapfold
