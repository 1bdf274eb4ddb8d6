#pragma once

#include <optional>

#include "mapfold/task.hpp"

namespace mapfold {

/// A map task's place as the engine counts it, and as `LineStamp` lets reduce tasks check it.
struct TaskOrder {
  uint64_t firstPiece = 0;
  uint64_t slot = 0;
  uint32_t owner = 0;
};

/// None if the place does not tell.
std::optional<TaskOrder> orderOf(const TaskPlace& place);

}  // namespace mapfold
