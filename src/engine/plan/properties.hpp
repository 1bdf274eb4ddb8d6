#pragma once

#include "engine/plan/plan.hpp"

namespace mapfold {

/// What the optimizer and the lowering need to know of each operation.

/// What it reads of its input, to give the paths that are wanted of it. The branches must have their paths.
PathSet pathsReadBy(const Node& node);

/// The same for one side of a join.
PathSet pathsOfSide(const op::Join& join, bool ofLeft, const PathSet& wanted);

/// Where a path of its documents is to be looked for. It may change the demand.
Lead trace(const Node& node, PathDemand& demand);

/// It takes all of its input before it gives anything.
bool holds(const Node& node);

/// It gives one document for each that it takes, in their order.
bool isOneToOne(const Node& node);

/// Its documents are some of its input's, unchanged.
inline bool keepsDocuments(const Node& node) {
  if (const auto* window = node.as<op::Window>()) return !window->setter && window->outputs.empty();
  return node.is<op::Check>() || node.is<op::Filter>() || node.is<op::Sort>() || node.is<op::Slice>() ||
         node.is<op::Sample>();
}

/// It gives only so many documents, whatever they hold.
inline bool limits(const Node& node) {
  const auto* window = node.as<op::Window>();
  return node.is<op::Slice>() || node.is<op::Sample>() || (window != nullptr && window->keeps != 0);
}

/// It gives the same results for its documents in any order.
bool ignoresOrder(const Grouping& grouping);

/// The most nodes that hold documents at one time, in branches too.
size_t holdersOf(const Plan& plan);
size_t lookupsOf(const Plan& plan);

}  // namespace mapfold
