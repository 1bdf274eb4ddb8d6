#include <algorithm>

#include "engine/exec/step.hpp"
#include "engine/group/feeders.hpp"

namespace mapfold {
namespace {

/// Goes from columns to keys and states, and builds a key that is an object only where it lacks a field.
class ColumnFeeder final : public Feeder {
 public:
  ColumnFeeder(const GroupColumns& columns, KeyFolder& folder)
      : columns_(columns), folder_(folder), parts_(columns.key.size()), values_(columns.values.size()) {}

  uint64_t feed(const Batch& batch) override {
    computeThenUse(
        batch, columns_.label, [this](const Batch& some) { return compute(some); },
        [this](const Batch& some, ValueColumn keys) { return fold(some, keys), true; });
    return batch.rows.size();
  }
  void finish(JobFacts& /*facts*/, Findings& /*findings*/) override {}

 private:
  /// Returns the keys, or no column where their parts will do.
  ValueColumn compute(const Batch& batch) {
    arena_.reset();
    for (size_t i = 0; i < parts_.size(); ++i) parts_[i] = columns_.key[i].evaluate(batch, arena_);
    const ValueColumn keys = keysOf(batch.rows);
    for (size_t i = 0; i < values_.size(); ++i) values_[i] = columns_.values[i](batch, keys, arena_);
    return keys;
  }

  ValueColumn keysOf(Batch::Rows rows) {
    if (!columns_.shape && !columns_.classify) return parts_[0];
    const auto hasGap = [&](ValueColumn part) {
      return std::ranges::any_of(rows, [&](size_t row) { return !part[row].exists(); });
    };
    if (columns_.shape && !columns_.valuesReadKeys && std::ranges::none_of(parts_, hasGap)) return {};
    const std::span<Value> keys = arena_.allocateArray<Value>(Batch::kMostRows);
    for (const size_t row : rows) keys[row] = columns_.shape ? objectAt(row) : columns_.classify(parts_[0][row]);
    return {keys.data()};
  }

  /// As in MongoDB, a missing field is left out, unless it is the only one.
  Value objectAt(size_t row) {
    const std::span<Field> fields = arena_.allocateArray<Field>(parts_.size());
    size_t count = 0;
    for (size_t i = 0; i < parts_.size(); ++i) {
      const Value part = parts_[i][row];
      if (part.exists() || parts_.size() == 1) fields[count++] = {columns_.shape->names()[i], nullIfMissing(part)};
    }
    return Value::objectOf(fields.first(count));
  }

  void fold(const Batch& batch, ValueColumn keys) {
    const size_t count = batch.rows.size();
    if (keys.first == nullptr) {
      for (ValueColumn& part : parts_) part = packed(part, batch.rows);
      folder_.addKeys(count, parts_, &*columns_.shape, batch, batch.rows.data());
    } else {
      keys = packed(keys, batch.rows);
      folder_.addKeys(count, {&keys, 1}, nullptr, batch, batch.rows.data());
    }
    folder_.locate(batch.locator);
    for (size_t leaf = 0; leaf < values_.size(); ++leaf) folder_.feed(leaf, {count, packed(values_[leaf], batch.rows)});
    folder_.settle();
  }

  /// The values of these rows, with no gaps.
  ValueColumn packed(ValueColumn column, Batch::Rows rows) {
    if (column.stride == 0 || rows.back() + size_t{1} == rows.size()) return column;
    const std::span<Value> values = arena_.allocateArray<Value>(rows.size());
    std::ranges::transform(rows, values.begin(), [&](size_t row) { return column[row]; });
    return {values.data()};
  }

  const GroupColumns& columns_;
  KeyFolder& folder_;
  std::vector<ValueColumn> parts_;
  std::vector<ValueColumn> values_;
  Arena arena_;
};

}  // namespace

MapStep columnStep(GroupColumns columns) {
  const auto shared = std::make_shared<const GroupColumns>(std::move(columns));
  return {shared->paths, [shared](KeyFolder& folder) { return std::make_unique<ColumnFeeder>(*shared, folder); }};
}

}  // namespace mapfold
