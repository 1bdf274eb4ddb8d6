#pragma once

#include <memory>
#include <vector>

#include "engine/functors.hpp"
#include "engine/job_context.hpp"
#include "engine/reduce_plan.hpp"
#include "engine/run.hpp"
#include "engine/value_list.hpp"

namespace mapfold {

/// One worker's reduce and finalize steps. Making it runs their begin hooks.
class KeyReducer final : public CountingContext<Context> {
 public:
  /// `forResuming`: results will be reduced again, so list reducers are tested for that.
  KeyReducer(const Runtime& runtime, const Functors& functors, const ReducePlan& plan, bool forResuming);

  /// Takes all entries of the next group. The results below last until the next call.
  void reduceNext(MergedEntries& entries);
  Value key() const { return key_; }
  Value result() const { return result_; }
  /// Lets go of the parts of a spilled result that have been read.
  void dropPages() const;

  /// finalize(reduce([stored, fresh]))
  OwnedValue resume(Value key, Value stored, Value fresh);

  /// Runs the end hooks.
  void finish();

 private:
  struct Leaf {
    const ReducePlan::Leaf* plan;
    std::unique_ptr<ListReducer> reducer;
    std::unique_ptr<ValueList> values;
    OwnedValue result{};
  };

  void gather(const MergedEntries::Taken& entry);
  OwnedValue reduceLeaf(Leaf& leaf, void* state);
  OwnedValue resumeLeaf(Leaf& leaf, Value key, Value stored, Value fresh);
  void checkIdempotent(Leaf& leaf, Value key, Value result);
  Value assemble(const Reduce& reduce, const Leaf*& next);
  OwnedValue finalized(Value key, Value reduced);

  const ReducePlan& plan_;
  const bool forResuming_;
  const std::string finalizeLabel_;
  std::vector<Leaf> leaves_;
  std::vector<Leaf*> byColumn_;
  std::unique_ptr<Finalizer> finalizer_;
  Arena arena_;
  Buffer lastDistinct_;
  Value key_;
  OwnedValue result_;
};

}  // namespace mapfold
