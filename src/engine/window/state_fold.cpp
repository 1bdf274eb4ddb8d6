#include "engine/window/state_fold.hpp"

#include <algorithm>
#include <array>

namespace mapfold {

Value StateFold::fold(const Partition& partition, size_t row, Rows rows) {
  if (row == 0) levels_.clear();
  if (row != 0 && rows == rows_) return result_;
  if (row != 0 && rows.from == rows_.from && rows.to >= rows_.to) {
    add((*state_)[0], partition, {rows_.to, rows.to});
  } else {
    state_.emplace(*type_, 1);
    row == 0 ? add((*state_)[0], partition, rows) : assemble((*state_)[0], partition, rows);
  }
  rows_ = rows;
  return result_ = type_->finish((*state_)[0], nullptr);
}

void StateFold::add(void* state, const Partition& partition, Rows rows) {
  constexpr size_t kAdditionsPerDrop = 256;
  static constexpr std::array<uint64_t, kFan> kNoMarks{};
  std::array<void*, kFan> states;
  std::fill_n(states.begin(), std::min(kFan, rows.to - rows.from), state);
  size_t failed = 0;
  for (size_t from = rows.from; from < rows.to; from += kFan) {
    if (++additions_ % kAdditionsPerDrop == 0) partition.backing.dropPages();
    const size_t count = std::min(kFan, rows.to - from);
    type_->add({count, states.data(), 0, termsOf(partition, {from, from + count}), {0, from}, nullptr, kNoMarks.data()},
               failed);
  }
}

void StateFold::take(void* state, const Partition& partition, size_t level, Rows units) {
  if (level == 0) return add(state, partition, units);
  auto& [states, filled] = levels_[level - 1];
  for (size_t i = units.from; i < units.to; ++i) {
    if (!filled[i]) take(states[i], partition, level - 1, {i * kFan, (i + 1) * kFan});
    filled[i] = true;
    type_->merge(state, states[i]);
  }
}

void StateFold::assemble(void* state, const Partition& partition, Rows units) {
  size_t level = 0;
  for (; units.to - units.from >= 2 * kFan; ++level) {
    if (level == levels_.size()) {
      const size_t count = (levels_.empty() ? partition.size : levels_.back().states.size()) / kFan;
      levels_.push_back({States(*type_, count), std::vector<bool>(count)});
    }
    const Rows above{(units.from + kFan - 1) / kFan, units.to / kFan};
    take(state, partition, level, {units.from, above.from * kFan});
    take(state, partition, level, {above.to * kFan, units.to});
    units = above;
  }
  take(state, partition, level, units);
}

}  // namespace mapfold
