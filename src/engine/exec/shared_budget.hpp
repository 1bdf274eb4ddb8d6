#pragma once

#include <memory>

#include "base/interrupt.hpp"
#include "mapfold/execution.hpp"

namespace mapfold {

/// A job's part of a `SharedBudget`. It is given back when the last owner lets go.
struct BudgetShare {
  const SharedBudget* budget;
  unsigned threads;
  uint64_t memory;
};

/// Null if the execution has no budget. Waits for its turn, unless this thread works for a job of the same budget: the
/// two would wait for each other, so they use one share.
std::shared_ptr<const BudgetShare> takeShare(const Execution& execution, const Interrupt& interrupt);

}  // namespace mapfold
