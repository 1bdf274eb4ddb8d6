#pragma once

#include "engine/exec/job_context.hpp"
#include "engine/exec/value_list.hpp"
#include "engine/group/functors.hpp"
#include "engine/group/reduce_plan.hpp"
#include "engine/group/segment_reader.hpp"
#include "engine/shuffle/run.hpp"
#include "functors/written.hpp"
#include "value/failure.hpp"

namespace mapfold {

/// An accumulator's result, from the state of its column.
inline OwnedValue finishLeaf(const ReducePlan::Leaf& leaf, void* state, Value key) {
  try {
    if (state == nullptr) throw Error("the key has no state");
    return leaf.accumulator->finish(static_cast<char*>(state) + leaf.offset, key);
  } catch (...) {
    rethrowAt(placeOfKey(key), leaf.label);
  }
}

/// One worker's reduce and finalize steps. Making it runs their begin hooks.
class KeyReducer final : public CountingContext<Context>, private Values::Backing {
 public:
  /// `forResuming`: results will be reduced again, so list reducers are tested for that.
  KeyReducer(const Runtime& runtime, const Functors& functors, const ReducePlan& plan, bool forResuming);

  /// Takes all entries of the next group. The results below last until the next call.
  void reduceNext(MergedEntries& entries);
  /// The same for a group that has only that state of the fold column.
  void reduceFolded(Value key, void* state);
  Value key() const { return key_; }
  Value result() const { return result_; }
  /// Where the plan `emits`, this stands in for `result`. It runs the reducer, and finalizes each pair for `take`,
  /// which returns false when it wants no more.
  void emitResults(const Interrupt& interrupt, const std::function<bool(Value key, Value result)>& take);
  /// Null unless the result may lie in temporary files.
  const Values::Backing* backing() const { return spilled_ ? this : nullptr; }

  /// finalize(reduce([stored, fresh]))
  OwnedValue resume(Value key, Value stored, Value fresh);
  /// Runs the end hooks.
  void finish();

 private:
  struct Leaf {
    const ReducePlan::Leaf* plan;
    std::unique_ptr<ListReducer> reducer{};
    std::unique_ptr<ValueList> values{};
    SegmentReader segments{};
    OwnedValue result{};
    /// If it only counts.
    uint64_t count = 0;
    /// Under a pivot: the key and the result of each name so far, and the key of the one that is being gathered.
    std::unique_ptr<ValueList> byName{};
    std::string_view name{};
  };

  void dropPages() const override;
  void finishGroup(void* state);
  void gather(Leaf& leaf, std::string_view detail, void* state);
  static Values gathered(Leaf& leaf);
  void gatherByName(Leaf& leaf, const MergedEntries::Taken& entry);
  void endName(Leaf& leaf, void* state);
  OwnedValue reduceLeaf(Leaf& leaf, void* state);
  OwnedValue resumeLeaf(Leaf& leaf, Value key, Value stored, Value fresh);
  void checkIdempotent(Leaf& leaf, Value key, Value result);
  Value assemble(const Reduce& reduce, Leaf*& next, Arena& arena, bool underPivot = false);
  Value assemblePivot(const Reduce& reduce, Leaf*& next);
  void checkNames(std::span<const Field> fields, std::span<const Field> ofText) const;
  OwnedValue finalized(Value key, Value reduced);

  const ReducePlan& plan_;
  const bool forResuming_;
  const bool emits_;
  const bool reduceSingleValues_;
  const std::string finalizeLabel_;
  std::vector<Leaf> leaves_;
  std::vector<Leaf*> byColumn_;
  std::unique_ptr<Finalizer> finalizer_;
  Calculations calculations_;
  Arena arena_;
  Buffer lastDistinct_;
  const Leaf* lastDistinctLeaf_ = nullptr;
  bool spilled_ = false;
  Value key_;
  OwnedValue result_;
};

}  // namespace mapfold
