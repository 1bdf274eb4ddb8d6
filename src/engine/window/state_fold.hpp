#pragma once

#include <optional>
#include <vector>

#include "engine/group/states.hpp"
#include "engine/window/window_bounds.hpp"
#include "value/values.hpp"

namespace mapfold {

/// Folds each row's window into an accumulator. A window that only grows keeps its state. Any other is put together
/// from a tree of states, so that its cost grows with the logarithm of its size, and nothing is ever taken out of a
/// state.
class StateFold : public WindowFunction {
 public:
  /// A state of the tree stands for so many rows, or states below it.
  static constexpr size_t kFan = 32;
  static constexpr size_t kLongestWithoutTree = 2 * kFan - 1;

  StateFold(std::shared_ptr<const StateType> type, const WindowBounds& bounds)
      : type_(std::move(type)), bounds_(bounds) {}

  Value at(const Partition& partition, size_t row, Arena& arena) override {
    return deepCopy(fold(partition, row, windowAt(partition, row, arena)), arena);
  }

 protected:
  using Rows = WindowBounds::Rows;

  Rows windowAt(const Partition& partition, size_t row, Arena& arena) const {
    return bounds_.at(partition, row, arena);
  }
  /// It lasts until the next call.
  Value fold(const Partition& partition, size_t row, Rows rows);
  /// What up to `kFan` rows add. It must last until the next call.
  virtual ValueColumn termsOf(const Partition& partition, Rows rows) {
    return {&partition.inputs[rows.from], partition.inputs.stride};
  }

 private:
  struct Level {
    States states;
    /// A state is filled when a window first needs it.
    std::vector<bool> filled;
  };

  void add(void* state, const Partition& partition, Rows rows);
  /// Level 0 is the rows themselves.
  void take(void* state, const Partition& partition, size_t level, Rows units);
  void assemble(void* state, const Partition& partition, Rows units);

  std::shared_ptr<const StateType> type_;
  const WindowBounds& bounds_;
  std::vector<Level> levels_;
  std::optional<States> state_;
  size_t additions_ = 0;
  Rows rows_;
  OwnedValue result_;
};

}  // namespace mapfold
