#include <algorithm>

#include "engine/plan/properties.hpp"
#include "engine/plan/rules.hpp"

namespace mapfold {
namespace {

using Watches = std::vector<Watch>;

void append(Watches& to, Watches more) { std::ranges::move(more, std::back_inserter(to)); }

/// Names the paths as they are called here, and leaves each once.
Watches settled(const Watches& demands) {
  Watches watches;
  for (Watch watch : demands) {
    if (watch.demand.path.empty()) continue;
    if (watch.text.empty()) {
      watch.text = dottedPath(watch.demand.path);
      // A test for a path guards the paths inside it too.
      watch.demand.optional = std::ranges::any_of(demands, [&](const Watch& other) {
        const Path& tested = other.demand.path;
        return other.demand.optional && other.optionName == watch.optionName && !tested.empty() &&
               commonSteps(tested, watch.demand.path) == tested.size();
      });
      if (watch.demand.optional && watch.demand.types == 0) continue;  // nothing could be wrong with it
    }
    const auto same = [&](const Watch& known) {
      return known.optionName == watch.optionName && known.text == watch.text &&
             known.demand.types == watch.demand.types;
    };
    if (std::ranges::none_of(watches, same)) watches.push_back(std::move(watch));
  }
  return watches;
}

Watches place(Plan& plan, Watches later, bool checksInput);

/// `later` has what is expected of its last branch's documents. Returns what its branches expect of its input.
Watches placeInBranches(Node& node, Watches later) {
  Watches demands;
  if (const auto* lookup = node.as<op::Lookup>()) {
    // The further stages see only some documents, so they are not checked themselves.
    Plan further = node.branches[1];
    Watches ofTable = place(further, std::move(later), false);
    append(ofTable, lookup->foreignDemands);
    return place(node.branches[0], std::move(ofTable), true);
  }
  for (Plan& branch : node.branches) append(demands, place(branch, {}, !node.is<op::Facet>()));
  return demands;
}

/// `later` has what is expected of the plan's results. Unless it `checksInput`, returns what it expects of that.
Watches place(Plan& plan, Watches later, bool checksInput) {
  std::vector<Node>& nodes = plan.nodes;
  const auto drops = [](const Node& node) { return node.is<op::Filter>() || limits(node); };
  const auto firstToDrop = static_cast<size_t>(std::ranges::find_if(nodes, drops) - nodes.begin());
  // An expression needs a check before it, if only to count the documents that its own findings are about.
  bool awaited = false;
  const auto insertCheck = [&](size_t index, const Watches& demands) {
    op::Check check{settled(demands), index != 0 || plan.readsResults};
    if (!std::exchange(awaited, false) && check.watches.empty()) return;
    nodes.insert(nodes.begin() + static_cast<ptrdiff_t>(index), Node(std::move(check)));
  };
  for (size_t index = nodes.size(); index-- > 0;) {
    Watches before = nodes[index].demands;
    Watches here;
    Watches inBranch;
    for (Watch& watch : later) {
      if (watch.demand.path.empty()) continue;
      const Lead lead = trace(nodes[index], watch.demand);
      if (lead == Lead::Unknown && firstToDrop < index) watch.demand = {std::move(watch.demand.path), true};
      (lead == Lead::Before ? before : lead == Lead::InBranch ? inBranch : here).push_back(std::move(watch));
    }
    const auto* window = nodes[index].as<op::Window>();
    if (!keepsDocuments(nodes[index]) && (window == nullptr || !window->wraps())) insertCheck(index + 1, here);
    awaited = awaited || nodes[index].reporting() != nullptr;
    append(before, placeInBranches(nodes[index], std::move(inBranch)));
    later = std::move(before);
  }
  if (checksInput) insertCheck(0, std::exchange(later, {}));
  return later;
}

}  // namespace

/// Each path is judged as early as it can be, where no filter has yet dropped the documents that have it.
void rules::placeChecks(Plan& plan) {
  place(plan, {}, true);
  // A limit must not hide a slip. Only the scan can be read again for that.
  bool withScan = !plan.readsResults;
  bool checked = false;
  for (Node& node : plan.nodes) {
    checked = checked || node.is<op::Check>();
    auto* slice = node.as<op::Slice>();
    if (slice != nullptr) slice->readsAll = checked && !withScan;
    if (slice != nullptr || holds(node)) withScan = checked = false;
    // A join that streams judges its keys by itself, at the end of its input.
    if (node.is<op::Join>() && !holds(node)) withScan = !(checked = true);
  }
}

}  // namespace mapfold
