#pragma once

#include "engine/exec/placed_selector.hpp"
#include "engine/group/key_folder.hpp"

namespace mapfold {

/// What a leaf's own arguments select, in this order: its pivot's name, if any, and its value, if it has arguments.
std::vector<Syntax> argumentsOf(const ReducePlan::Leaf& leaf);
/// The zone of those. Null if there are none.
const TimeZone* zoneOf(const ReducePlan::Leaf& leaf);
/// What all leaves' arguments would read of a document.
PathSet argumentPaths(const ReducePlan& plan);

/// Takes emitted values apart for the leaves of a reducer, where only the values can tell how. One serves one worker.
class ValueFeeder {
 public:
  ValueFeeder(const ReducePlan& plan, KeyFolder& folder);

  bool hasArguments() const { return hasArguments_; }
  /// For the folder's emits, once they are located. Arguments are read from `subjects`.
  void feed(ValueColumn values, ValueColumn subjects);
  void report(Findings& findings) const;

 private:
  struct Part {
    std::optional<PlacedSelector> arguments;
    /// Some emitted value had the leaf's field, and some lacked it.
    bool found = false;
    bool lacked = false;
  };

  ValueColumn fieldsOf(size_t leaf, ValueColumn values, size_t count, const Batch::Row* emits);

  const ReducePlan& plan_;
  KeyFolder& folder_;
  std::vector<Part> parts_;
  bool hasArguments_ = false;
  bool hasFed_ = false;
  std::array<Value, Batch::kMostRows> column_;
  std::array<Field, Batch::kMostRows> subjects_;
};

}  // namespace mapfold
