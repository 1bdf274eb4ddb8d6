#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <vector>

#include "engine/group/segment.hpp"
#include "engine/shuffle/entry.hpp"
#include "functors/parts.hpp"
#include "value/path.hpp"

namespace mapfold {

/// The state of a sorted list's entry: how often its value was emitted.
struct Tally {
  uint64_t count = 0;

  void add(Value /*value*/) { ++count; }
  void merge(const Tally& other) { count += other.count; }
  Value finish() const { return count; }
};

/// What a leaf that counts a field gets for an emitted value with no field of its name.
inline Value noSuchField() { return Value::fromBits(Type::Missing, 1); }
inline bool isNoSuchField(Value value) { return !value.exists() && value.bits() == 1; }

/// How a reducer, which may go field by field, lies in a shuffle. The group of every entry is an emitted key.
///
///     column 0        the states of all accumulators, side by side
///     column 1        no state. The detail is the key as it was emitted, where its encoding loses that (1.0, not 1),
///                     or is empty, to keep a key whose values were all dropped. Entries with plain keys are marked.
///     columns from 2  one for each list reducer. Unsorted, the detail numbers a `Segment`. Sorted, the detail is a
///                     value's key, perhaps followed by the value as emitted, and with a `Tally` unless distinct.
///
/// Under a pivot, an accumulator has a column of its own too, and every detail starts with the name's key.
class ReducePlan {
 public:
  static constexpr size_t kFoldColumn = 0;
  static constexpr size_t kKeyColumn = 1;

  /// One reducer that is not made of others.
  struct Leaf {
    const Reduce::State* reduce;
    /// To its part of a result, before any calculation.
    Path path;
    /// To its part of an emitted value, if it has no arguments.
    Path source;
    std::string label;  ///< For errors.
    const Selector* pivot = nullptr;
    /// Null for a list reducer.
    std::shared_ptr<const StateType> accumulator{};
    /// It is `{NAME: count}`, which counts the field's values if the map emits that field, and otherwise all emits.
    bool countsField = false;
    /// Its accumulator gets a `Trial`.
    bool needsTrial = false;
    const FunctorInfo* info = nullptr;
    /// It is the number of distinct values. The column after its own has those that the shuffle has counted.
    bool onlyCounts = false;
    size_t column = kFoldColumn;
    size_t offset = 0;  ///< Of an accumulator's state in its column.

    /// Null for an accumulator.
    const ListReduce* list() const { return reduce->list ? &*reduce->list : nullptr; }
    ValueOrder order() const { return list() != nullptr ? list()->order : ValueOrder::Any; }
    bool inSegments() const {
      return accumulator == nullptr && (order() == ValueOrder::Input || order() == ValueOrder::Any);
    }
  };

  /// `reduce` must be resolved, and must outlive the plan, which serves one job.
  explicit ReducePlan(const Reduce& reduce);
  ReducePlan(const ReducePlan&) = delete;

  const Reduce& reduce() const { return reduce_; }
  /// In the order of the fields.
  const std::vector<Leaf>& leaves() const { return leaves_; }
  const std::vector<Column>& columns() const { return columns_; }
  bool hasFoldColumn() const { return columns_[kFoldColumn].type != nullptr; }
  /// Its one leaf gives any number of results, with keys of its own choice.
  bool emits() const { return leaves_[0].reduce->emits(); }
  /// All leaves are in the fold column.
  bool onlyFolds() const { return columns_.size() == 2; }
  /// Some result may depend on the order of the input.
  bool ordered() const;
  /// Throws a usage error unless stored results can be reduced with new ones.
  void checkResumable() const;

 private:
  /// `isNamed`: it stands in `{NAME: ...}`, with no pivot in between.
  void addLeaves(const Reduce& reduce, const Path& path, const Path& source, const Selector* pivot, bool isNamed);

  const Reduce& reduce_;
  std::vector<Leaf> leaves_;
  std::vector<Column> columns_;
  std::unique_ptr<StateStorage> sideBySide_;
  StateTypeOf<Segment> segment_{Segment()};
  StateTypeOf<Tally> tally_{Tally()};
};

}  // namespace mapfold
