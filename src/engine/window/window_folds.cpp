#include "engine/window/window_folds.hpp"

#include <algorithm>

#include "engine/exec/job_context.hpp"
#include "functors/parts.hpp"

namespace mapfold {
namespace {

using Rows = WindowBounds::Rows;

/// States of one type, side by side.
class States {
 public:
  States(const StateType& type, size_t count)
      : type_(type), words_(roundUpTo8(type.size()) / 8), room_(count * words_) {
    for (size_t i = 0; i < count; ++i) type.construct((*this)[i]);
  }
  States(States&&) = default;
  ~States() {
    for (size_t i = 0; i < size(); ++i) type_.destroy((*this)[i]);
  }

  size_t size() const { return room_.size() / words_; }
  void* operator[](size_t index) { return room_.data() + index * words_; }

 private:
  const StateType& type_;
  size_t words_;
  std::vector<uint64_t> room_;
};

/// A window that only grows keeps its state. Any other is put together from a tree of states, so that its cost grows
/// with the logarithm of its size, and nothing is ever taken out of a state.
class StateFold final : public WindowFunction {
 public:
  StateFold(const StateType& type, const WindowBounds& bounds) : type_(type), bounds_(bounds) {}

  Value at(const Partition& partition, size_t row, Arena& arena) override {
    const Rows rows = bounds_.at(partition, row, arena);
    if (row == 0) levels_.clear();
    if (row != 0 && rows == rows_) return deepCopy(result_, arena);
    if (row != 0 && rows.from == rows_.from && rows.to >= rows_.to) {
      add((*state_)[0], partition, {rows_.to, rows.to});
    } else {
      state_.emplace(type_, 1);
      row == 0 ? add((*state_)[0], partition, rows) : assemble((*state_)[0], partition, rows);
    }
    rows_ = rows;
    result_ = type_.finish((*state_)[0], nullptr);
    return deepCopy(result_, arena);
  }

 private:
  /// A state of the tree stands for so many rows, or states below it.
  static constexpr size_t kFan = 32;
  static constexpr size_t kAdditionsPerDrop = 256;

  void add(void* state, const Partition& partition, Rows rows) {
    static constexpr std::array<uint64_t, kFan> kNoMarks{};
    std::array<void*, kFan> states;
    states.fill(state);
    size_t failed = 0;
    for (size_t from = rows.from; from < rows.to; from += kFan) {
      if (++additions_ % kAdditionsPerDrop == 0) partition.backing.dropPages();
      const ValueColumn values{&partition.inputs[from], partition.inputs.stride};
      type_.add({std::min(kFan, rows.to - from), states.data(), 0, values, {0, from}, nullptr, kNoMarks.data()},
                failed);
    }
  }

  /// Level 0 is the rows themselves.
  void take(void* state, const Partition& partition, size_t level, Rows units) {
    if (level == 0) return add(state, partition, units);
    for (size_t i = units.from; i < units.to; ++i) type_.merge(state, levels_[level - 1][i]);
  }

  void assemble(void* state, const Partition& partition, Rows units) {
    size_t level = 0;
    for (; units.to - units.from >= 2 * kFan; ++level) {
      if (level == levels_.size()) addLevel(partition);
      const Rows above{(units.from + kFan - 1) / kFan, units.to / kFan};
      take(state, partition, level, {units.from, above.from * kFan});
      take(state, partition, level, {above.to * kFan, units.to});
      units = above;
    }
    take(state, partition, level, units);
  }

  void addLevel(const Partition& partition) {
    States states(type_, (levels_.empty() ? partition.size : levels_.back().size()) / kFan);
    for (size_t i = 0; i < states.size(); ++i) take(states[i], partition, levels_.size(), {i * kFan, (i + 1) * kFan});
    levels_.push_back(std::move(states));
  }

  const StateType& type_;
  const WindowBounds& bounds_;
  std::vector<States> levels_;
  std::optional<States> state_;
  size_t additions_ = 0;
  Rows rows_;
  OwnedValue result_;
};

class ListFold final : public WindowFunction, private CountingContext<Context> {
 public:
  ListFold(const Reduce& reduce, const WindowBounds& bounds)
      : CountingContext(Value::objectOf({})),
        options_(*partsOf(reduce).list),
        bounds_(bounds),
        reducer_(partsOf(reduce).list->make()) {
    reducer_->begin(*this);
  }

  Value at(const Partition& partition, size_t row, Arena& arena) override {
    const Rows rows = bounds_.at(partition, row, arena);
    if (row == 0 || rows != rows_) {
      values_.clear();
      for (size_t i = rows.from; i < rows.to; ++i) {
        if (!options_.accept || options_.accept(partition.inputs[i])) values_.push_back(partition.inputs[i]);
      }
      if (options_.order == ValueOrder::Sorted || options_.order == ValueOrder::Distinct)
        std::stable_sort(values_.begin(), values_.end());
      if (options_.order == ValueOrder::Distinct)
        values_.erase(std::unique(values_.begin(), values_.end()), values_.end());
      result_ = reducer_->call(nullptr, Values(values_), *this);
      rows_ = rows;
    }
    return deepCopy(result_, arena);
  }

 private:
  const ListOptions& options_;
  const WindowBounds& bounds_;
  std::unique_ptr<ListReducer> reducer_;
  std::vector<Value> values_;
  Rows rows_;
  OwnedValue result_;
};

}  // namespace

MakeWindowFunction folding(Reduce reduce, WindowBounds bounds) {
  return [reducer = std::move(reduce), window = std::move(bounds)]() -> std::unique_ptr<WindowFunction> {
    if (!partsOf(reducer).list) return std::make_unique<StateFold>(*partsOf(reducer).accumulator, window);
    return std::make_unique<ListFold>(reducer, window);
  };
}

}  // namespace mapfold
