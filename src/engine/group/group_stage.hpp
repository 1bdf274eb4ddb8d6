#pragma once

#include "engine/exec/plan_run.hpp"
#include "engine/group/feeders.hpp"
#include "engine/group/functors.hpp"
#include "engine/group/key_folder.hpp"

namespace mapfold {

/// Maps, shuffles, reduces and finalizes. It gives one document for each key, in key order.
class Grouping {
 public:
  /// Its documents are `{_id, value}`. `forResuming`: see `KeyReducer`.
  Grouping(Functors functors, bool forResuming);
  /// With another map step than the functors'. Its documents have `_id`, and beside it the reducer's fields.
  Grouping(Functors functors, MapStep map);

  const Functors& functors() const { return functors_; }
  const ReducePlan& plan() const { return plan_; }
  const PathSet& paths() const { return map_.paths; }
  bool forResuming() const { return forResuming_; }
  bool spreadsFields() const { return spreadsFields_; }
  /// Making its results needs no order, nor can a user's code tell in which they are made.
  bool mayGiveAnyOrder() const { return plan_.onlyFolds() && !partsOf(functors_.finalize).make && !functors_.serial(); }
  std::unique_ptr<Source> open(Opening opening, bool inAnyOrder) const;

  // The two halves, for a cluster to put its shuffle between. Pieces of positions count from `firstPiece`.
  std::unique_ptr<Shuffle> newShuffle(const PlanRun& run) const;
  void mapInto(Shuffle& shuffle, PlanRun& run, Source& input, size_t number, uint64_t firstPiece = 0) const;
  std::unique_ptr<Source> reduceFrom(std::unique_ptr<Shuffle> shuffle, PlanRun& run, bool forResuming,
                                     bool inAnyOrder = false) const;

 private:
  const Functors functors_;
  const ReducePlan plan_;
  const MapStep map_;
  const bool forResuming_ = false;
  const bool spreadsFields_ = false;
};

}  // namespace mapfold
