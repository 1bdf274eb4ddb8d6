#pragma once

#include "engine/plan/plan.hpp"

namespace mapfold {

/// A plan, cut at its first group: a part that runs for each piece of the input, and a part that gathers.
class SplitPlan {
 public:
  /// A plan that cannot be right that way is a usage error, in which `where` says what asked for it.
  explicit SplitPlan(const Plan& whole, std::string_view where = "on a cluster");

  /// For states that are to be saved, and gathered with those of other pieces.
  std::unique_ptr<Shuffle> newPartShuffle(const Runtime& runtime, size_t bytes) const;
  /// Runs the part. Its facts are not judged. Pieces of positions count from `firstPiece`.
  JobFacts mapInto(Shuffle& shuffle, const OpenInput& input, uint64_t firstPiece) const;
  /// Goes on from the gathered states and facts of all pieces, just as the whole plan would. Call it in an attempt.
  JobFacts finish(std::unique_ptr<Shuffle> states, JobFacts facts, const Output& output, bool judges = true) const;

  /// Optimized. It gives the group its documents.
  Plan part;
  std::shared_ptr<const Grouping> grouping;
  /// These three are those of the group's node.
  std::string label;
  std::string text;
  size_t number;
  /// What follows the group, as it was stated.
  Plan rest;

 private:
  Plan whole_;
  /// That of the group.
  unsigned step_;
};

}  // namespace mapfold
