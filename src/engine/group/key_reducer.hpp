#pragma once

#include <optional>

#include "engine/exec/job_context.hpp"
#include "engine/exec/value_list.hpp"
#include "engine/group/batch_step.hpp"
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

  /// Gets a result, which lasts until it returns. False if it wants no more.
  using Take = std::function<bool(Value key, Value result)>;

  /// Takes all entries of one group or of several. False once `take` has given that.
  bool reduceSome(MergedEntries& entries, const Take& take);
  /// For a group that has only that state of the fold column. The result lasts until the next call.
  Value reduceFolded(Value key, void* state);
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
  bool skipsSingles(const Leaf& leaf) const { return !reduceSingleValues_ && leaf.plan->info->javascript; }
  void startBatching();
  void forgetGroups();
  void* gatherGroup(MergedEntries& entries);
  Value finishGroup(void* state);
  bool emitResults(const Take& take);
  bool reduceBatch(MergedEntries& entries, const Take& take);
  void gather(Leaf& leaf, std::string_view detail, void* state);
  static Values gathered(Leaf& leaf);
  void gatherByName(Leaf& leaf, const MergedEntries::Taken& entry);
  void endName(Leaf& leaf, void* state);
  OwnedValue reduceLeaf(Leaf& leaf, void* state);
  Value reduceNothing(Leaf& leaf, Arena& arena);
  OwnedValue resumeLeaf(Leaf& leaf, Value key, Value stored, Value fresh);
  void checkIdempotent(Leaf& leaf, Value key, Value result);
  Value assemble(const Reduce& reduce, Leaf*& next, Arena& arena, bool underPivot = false);
  Value assemblePivot(const Reduce& reduce, Leaf*& next);
  void checkNames(std::span<const Field> fields, std::span<const Field> ofText) const;
  OwnedValue finalized(Value key, Value reduced);

  const Runtime& runtime_;
  const ReducePlan& plan_;
  const bool forResuming_;
  const bool emits_;
  /// The result is that of the one leaf.
  const bool isBare_;
  const bool reduceSingleValues_;
  const std::string finalizeLabel_;
  std::vector<Leaf> leaves_;
  std::vector<Leaf*> byColumn_;
  std::unique_ptr<Finalizer> finalizer_;
  /// If small keys are reduced, and finalized, many at once.
  std::optional<BatchStep> reduceStep_;
  std::optional<BatchStep> finalizeStep_;
  std::vector<BatchFunction::Call> calls_;
  Calculations calculations_;
  Arena arena_;
  Buffer lastDistinct_;
  const Leaf* lastDistinctLeaf_ = nullptr;
  bool spilled_ = false;
  Value key_;
  OwnedValue result_;
};

}  // namespace mapfold
