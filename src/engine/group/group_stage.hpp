#pragma once

#include "engine/group/functors.hpp"
#include "engine/group/key_folder.hpp"
#include "engine/plan/plan.hpp"

namespace mapfold {

/// One worker's map step: it turns batches into emits. It is made, used and destroyed on one thread.
class Feeder {
 public:
  virtual ~Feeder() = default;
  /// Leaves the folder settled. Returns the number of emits.
  virtual uint64_t feed(const Batch& batch) = 0;
  /// May emit too. It counts those emits, and any from before the first batch, itself.
  virtual void finish(JobFacts& facts, Findings& findings) = 0;
};

struct MapStep {
  PathSet paths;
  std::function<std::unique_ptr<Feeder>(KeyFolder& folder)> makeFeeder;
};

/// Maps, shuffles, reduces and finalizes. It gives `{_id, value}` in key order.
class GroupStage final : public Stage {
 public:
  /// With no `map`, it is the functors'. `forResuming`: see `KeyReducer`.
  explicit GroupStage(Functors functors, const std::function<MapStep(const ReducePlan&)>& map = {},
                      bool forResuming = false);

  PathSet reads(const PathSet& /*wanted*/) const override { return map_.paths; }
  bool holds() const override { return true; }
  std::unique_ptr<Source> open(Opening opening) const override;

  const Functors& functors() const { return functors_; }
  const ReducePlan& plan() const { return plan_; }

  // The two halves, for a cluster to put its shuffle between. Pieces of positions count from `firstPiece`.
  std::unique_ptr<Shuffle> newShuffle(const PlanRun& run) const;
  void mapInto(Shuffle& shuffle, PlanRun& run, Source& input, size_t number, uint64_t firstPiece = 0) const;
  std::unique_ptr<Source> reduceFrom(std::unique_ptr<Shuffle> shuffle, PlanRun& run, bool forResuming) const;

 private:
  const Functors functors_;
  const ReducePlan plan_;
  const MapStep map_;
  const bool forResuming_;
};

}  // namespace mapfold
