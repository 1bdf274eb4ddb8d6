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
  /// `maySplit`: its user calls `split` if `splitsObjects`.
  ValueFeeder(const ReducePlan& plan, KeyFolder& folder, bool maySplit = false);

  bool hasArguments() const { return hasArguments_; }
  /// Every leaf takes one field of the emitted objects, so they need not be kept whole.
  bool splitsObjects() const { return splitsObjects_; }
  /// Keeps what each leaf takes of an emit's object. `feed` then gets `wasSplit` in its place. True if it used the
  /// arena.
  [[gnu::always_inline]] bool split(size_t emit, Value object, Arena& arena) {
    const std::span<const Field> fields = object.fields();
    bool copied = false;
    Value* kept = splitColumns_.data() + emit;
    for (Part& part : parts_) {
      // A map mostly emits its fields in one order.
      const bool asBefore = part.index < fields.size() && part.name->equals(fields[part.index].name);
      Value value = asBefore ? fields[part.index].value : part.find(fields);
      if (value.size() != 0) {
        value = deepCopy(value, arena);
        copied = true;
      }
      *kept = value;
      kept += Batch::kMostRows;
    }
    ++splits_;
    return copied;
  }
  static Value wasSplit() { return Value::fromBits(Type::Object); }
  /// Where to put the fields of objects with this one's names, in place of `split`. It lasts until the next call.
  std::span<const detail::EmitRoom::Column> columnsFor(Value object);
  /// For the emits from `first` on, whose objects had their fields put there.
  void finishSplits(size_t first, std::span<const Value> values);

  /// For the folder's emits, once they are located. Arguments are read from `subjects`.
  void feed(ValueColumn values, ValueColumn subjects);
  void report(Findings& findings) const;

 private:
  struct Part {
    std::optional<PlacedSelector> arguments;
    /// Some emitted value had the leaf's field, and some lacked it.
    bool found = false;
    bool lacked = false;

    // These are for `split`.
    /// Also sets `index`.
    Value find(std::span<const Field> fields) {
      for (index = 0; index < fields.size(); ++index) {
        if (name->equals(fields[index].name)) return fields[index].value;
      }
      lacked = true;
      return noSuchField();
    }
    std::optional<KnownText> name;
    size_t index = 0;
  };

  ValueColumn splitFields(size_t leaf, ValueColumn values, size_t count);
  ValueColumn fieldsOf(size_t leaf, ValueColumn values, size_t count, const Batch::Row* emits);

  const ReducePlan& plan_;
  KeyFolder& folder_;
  std::vector<Part> parts_;
  bool hasArguments_ = false;
  bool splitsObjects_ = false;
  bool hasFed_ = false;
  /// Of the emits that are yet to be fed.
  size_t splits_ = 0;
  /// One for each leaf, and one for the fields that no leaf takes.
  std::vector<Value> splitColumns_;
  /// These three are of `columnsFor`.
  Arena names_;
  std::vector<detail::EmitRoom::Column> columns_;
  std::vector<size_t> lackingLeaves_;
  std::array<Value, Batch::kMostRows> column_;
  std::array<Field, Batch::kMostRows> subjects_;
};

}  // namespace mapfold
