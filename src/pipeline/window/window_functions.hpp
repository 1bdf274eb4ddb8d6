#pragma once

#include <functional>
#include <memory>

#include "pipeline/group/accumulation.hpp"

namespace mapfold::pipeline {

/// The sorted documents of one partition, as one output of `$setWindowFields` sees them.
struct Partition {
  size_t size = 0;
  /// The value of the first field of `sortBy`.
  ValueColumn order;
  ValueColumn inputs;
  /// Whoever reads many rows at once drops its pages now and then.
  const Values::Backing& backing;
};

/// One worker's way to work out an output, for one partition after another.
class WindowFunction {
 public:
  virtual ~WindowFunction() = default;
  /// Rows come in order, from 0. The result lasts as long as the partition and the arena.
  virtual Value at(const Partition& partition, size_t row, Arena& arena) = 0;
};

/// Each worker gets a copy of `function`, which may keep what it learns from row to row.
template <class Function>
std::function<std::unique_ptr<WindowFunction>()> copiesOf(Function function) {
  struct Adapter final : WindowFunction {
    explicit Adapter(Function source) : own(std::move(source)) {}
    Value at(const Partition& partition, size_t row, Arena& arena) override { return own(partition, row, arena); }
    Function own;
  };
  return [function] { return std::make_unique<Adapter>(function); };
}

/// One output, such as `{$sum: "$n", window: {documents: [-1, 0]}}`.
struct WindowOutput {
  /// Anything malformed is a usage error.
  WindowOutput(Value specification, const SortOrder& order, const Setting& setting);

  /// The input of each of the batch's rows.
  std::function<ValueColumn(const Batch&, Arena&)> evaluate;
  std::vector<PathDemand> demands;
  std::function<std::unique_ptr<WindowFunction>()> make;
};

}  // namespace mapfold::pipeline
