#pragma once

#include "engine/plan/plan.hpp"

namespace mapfold {

/// A plan, cut at its first group: a part that runs for each piece of the input, and a part that gathers.
struct SplitPlan {
  /// A plan that cannot be right that way is a usage error.
  explicit SplitPlan(const Plan& whole);

  /// Optimized. It gives the group its documents.
  Plan part;
  std::shared_ptr<const Grouping> grouping;
  /// These two are those of the group's node.
  std::string label;
  size_t number;
  /// What follows the group, as it was stated.
  Plan rest;
};

}  // namespace mapfold
