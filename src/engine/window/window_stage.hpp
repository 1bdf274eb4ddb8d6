#pragma once

#include "engine/stages/projection.hpp"
#include "engine/window/window_functions.hpp"
#include "query/mongo/sort_order.hpp"

namespace mapfold {

/// Adds fields to each document that depend on the others of its partition. The documents come by partition, and in
/// order within each.
struct Windowing {
  Expr partitionBy;
  SortOrder order;
  std::vector<WindowOutput> outputs;
  /// Puts the outputs into a document.
  Projection setter;
  /// What the first three read.
  PathSet paths;
};

std::unique_ptr<Source> windowStage(const Windowing& windowing, Opening opening);

}  // namespace mapfold
