#include "engine/plan/properties.hpp"
#include "engine/plan/rules.hpp"
#include "engine/stages/reshaping.hpp"

namespace mapfold {
namespace {

void pathsIntoLookup(Node& node, const op::Lookup& lookup) {
  const PathSet* ofMatches = wantedOf(node.wanted.paths, lookup.rules.as);
  rules::pathsIntoScans(node.branches[1], {ofMatches != nullptr ? *ofMatches : PathSet(), false});
  Plan unused;
  PathSet ofTable = lookup.instantiate(unused).key->foreignPaths();
  ofTable.add(node.branches[1].scan.paths);
  rules::pathsIntoScans(node.branches[0], {ofTable, false});
}

}  // namespace

/// Tells each node what is wanted of it, so that a scan builds no value that nothing reads.
void rules::pathsIntoScans(Plan& plan, const Wanted& wanted) {
  Wanted next = plan.wanted = wanted;
  for (auto node = plan.nodes.rbegin(); node != plan.nodes.rend(); ++node) {
    node->wanted = next;
    if (const auto* lookup = node->as<op::Lookup>()) {
      pathsIntoLookup(*node, *lookup);
    } else if (const auto* join = node->as<op::Join>()) {
      pathsIntoScans(node->branches[0], {pathsOfSide(*join, false, next.paths)});
    } else {
      for (Plan& branch : node->branches) pathsIntoScans(branch, node->is<op::Union>() ? next : Wanted());
    }
    if (!node->is<op::Slice>()) next = {pathsReadBy(*node)};
  }
  plan.scan.paths = std::move(next.paths);
}

}  // namespace mapfold
