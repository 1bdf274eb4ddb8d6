#pragma once

#include <memory>
#include <string>
#include <vector>

#include "engine/entry.hpp"
#include "mapfold/reduce.hpp"

namespace mapfold {

/// The state of a list reducer's entry: values of one key from one stretch of the input, packed in order.
struct Segment {
  std::string packed;
  uint64_t count = 0;

  /// Takes a value that is packed already, as a string.
  void add(Value value) {
    packed += value.bytes();
    ++count;
  }
  void merge(const Segment& other) {
    packed += other.packed;
    count += other.count;
  }
  Value finish() const { return count; }
  OwnedValue save() const { return array({count, packed}); }
  void load(Value saved) { *this = {std::string(saved[1].asString()), static_cast<uint64_t>(saved[0].asInt())}; }
  size_t heapBytes() const { return packed.capacity() < 16 ? 0 : packed.capacity() + 16; }
};

/// The state of a sorted list's entry: how often its value was emitted.
struct Tally {
  uint64_t count = 0;

  void add(Value /*value*/) { ++count; }
  void merge(const Tally& other) { count += other.count; }
  Value finish() const { return count; }
};

/// How a reducer, which may go field by field, lies in a shuffle. The group of every entry is an emitted key.
///
///     column 0        the states of all accumulators, side by side
///     column 1        no state. The detail is the key as it was emitted, where its encoding loses that (1.0, not 1),
///                     or is empty, to keep a key whose values were all dropped. Entries with plain keys are marked.
///     columns from 2  one for each list reducer. In input order, the detail numbers a `Segment`.
///                     Sorted, the detail is a value's key, perhaps followed by the value as emitted, with a `Tally`.
class ReducePlan {
 public:
  static constexpr size_t kFoldColumn = 0;
  static constexpr size_t kKeyColumn = 1;

  /// One reducer that is not made of others.
  struct Leaf {
    const Reduce* reduce;
    std::vector<std::string> path;  ///< To its part of an emitted value.
    std::string label;              ///< For errors.
    size_t column = kFoldColumn;
    size_t offset = 0;  ///< Of an accumulator's state in its column.

    Value partOf(Value value) const {
      for (const std::string& name : path) value = value[name];
      return value;
    }
  };

  /// `reduce` must be resolved, and must outlive the plan.
  explicit ReducePlan(const Reduce& reduce);
  ReducePlan(const ReducePlan&) = delete;

  const Reduce& reduce() const { return reduce_; }
  /// In the order of the fields.
  const std::vector<Leaf>& leaves() const { return leaves_; }
  const std::vector<Column>& columns() const { return columns_; }
  bool hasAccumulators() const { return columns_[kFoldColumn].type != nullptr; }
  bool fieldByField() const { return !reduce_.members.empty(); }
  /// Some result may depend on the order of the input.
  bool ordered() const;
  /// Throws a usage error unless stored results can be reduced with new ones.
  void checkResumable() const;

 private:
  void addLeaves(const Reduce& reduce, const std::vector<std::string>& path);

  const Reduce& reduce_;
  std::vector<Leaf> leaves_;
  std::vector<Column> columns_;
  std::unique_ptr<StateType> sideBySide_;
  detail::StateTypeOf<Segment> segment_{Segment()};
  detail::StateTypeOf<Tally> tally_{Tally()};
};

}  // namespace mapfold
