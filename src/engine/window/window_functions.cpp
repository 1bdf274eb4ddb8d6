#include "engine/window/window_functions.hpp"

namespace mapfold {

MakeWindowFunction ranking(bool sharesRanks, bool leavesGaps) {
  return copiesOf(
      [sharesRanks, leavesGaps, rank = size_t{0}](const Partition& partition, size_t row, Arena&) mutable -> Value {
        const bool ties = row != 0 && sharesRanks && partition.order[row] == partition.order[row - 1];
        if (!ties) rank = leavesGaps || row == 0 ? row + 1 : rank + 1;
        return rank;
      });
}

MakeWindowFunction shifting(int64_t by, OwnedValue outside) {
  return copiesOf([by, absent = std::move(outside)](const Partition& partition, size_t row, Arena&) -> Value {
    const size_t other = row + static_cast<size_t>(by);
    return other < partition.size && partition.inputs[other].exists() ? partition.inputs[other] : view(absent);
  });
}

MakeWindowFunction carryingForward() {
  return copiesOf([last = Value()](const Partition& partition, size_t row, Arena&) mutable {
    if (row == 0) last = nullptr;
    return last = partition.inputs[row].isNull() ? last : partition.inputs[row];
  });
}

}  // namespace mapfold
