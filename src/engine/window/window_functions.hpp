#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "base/arena.hpp"
#include "engine/exec/runtime.hpp"
#include "mapfold/reduce.hpp"
#include "value/batch.hpp"

namespace mapfold {

/// The sorted documents of one partition, as one output of a window sees them.
struct Partition {
  size_t size = 0;
  /// What the rows are sorted by: the first field of a `sortBy`, or bytes for several expressions of a step.
  ValueColumn order;
  ValueColumn inputs;
  /// Whoever reads many rows at once drops its pages now and then.
  const Values::Backing& backing;
  const Runtime& runtime;
};

/// One worker's way to work out an output, for one partition after another.
class WindowFunction {
 public:
  virtual ~WindowFunction() = default;
  /// Rows come in order, from 0. The result lasts as long as the partition and the arena.
  virtual Value at(const Partition& partition, size_t row, Arena& arena) = 0;
};

using MakeWindowFunction = std::function<std::unique_ptr<WindowFunction>()>;

/// Each worker gets a copy of `function`, which may keep what it learns from row to row.
template <class Function>
MakeWindowFunction copiesOf(Function function) {
  struct Adapter final : WindowFunction {
    explicit Adapter(Function source) : own(std::move(source)) {}
    Value at(const Partition& partition, size_t row, Arena& arena) override { return own(partition, row, arena); }
    Function own;
  };
  return [function] { return std::make_unique<Adapter>(function); };
}

/// One field that a window stage adds.
struct WindowOutput {
  /// The input of each of the batch's rows.
  std::function<ValueColumn(const Batch&, Arena&)> evaluate;
  MakeWindowFunction make;
  /// If set, it reads no later row than its own, nor more earlier ones than this, and may move between threads.
  std::optional<size_t> looksBack{};
};

/// A row's number from 1. Rows that tie in the order may share that of the first, with or without a gap after them.
MakeWindowFunction ranking(bool sharesRanks, bool leavesGaps);
/// The input of the row so many further on, or else `outside`.
MakeWindowFunction shifting(int64_t by, OwnedValue outside);
/// The last input that is not null.
MakeWindowFunction carryingForward();

}  // namespace mapfold
