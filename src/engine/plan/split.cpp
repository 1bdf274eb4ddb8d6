#include "engine/plan/split.hpp"

#include <algorithm>

#include "engine/plan/optimizer.hpp"
#include "engine/plan/properties.hpp"

namespace mapfold {
namespace {

bool endsPart(const Node& node) { return holds(node) || node.is<op::Slice>() || !node.branches.empty(); }

}  // namespace

SplitPlan::SplitPlan(const Plan& whole) : rest(whole) {
  const auto first = std::ranges::find_if(rest.nodes, endsPart);
  if (first == rest.nodes.end()) throw Error::usage("on a cluster, a pipeline needs a $group: run this one here");
  if (!first->is<op::Group>()) {
    throw Error::usage(concat(first->label,
                              " needs the whole input in one place, so on a cluster it can only follow a group. Choose "
                              "the documents with a filter, or first with `mapfold find`"));
  }
  grouping = first->as<op::Group>()->grouping;
  if (whole.carriesState || grouping->functors().serial()) {
    throw Error::usage(
        "a functor carries state from call to call, such as a global variable that JavaScript changes, so the job "
        "cannot be right on a cluster: keep the state in the emitted values");
  }
  rest.nodes.erase(rest.nodes.begin(), first + 1);
  rest.readsResults = true;

  // Optimized with the rest, the part also checks the paths that the rest expects of the input.
  part = optimized(whole, Wanted());
  const auto group = std::ranges::find_if(part.nodes, endsPart);
  label = group->label;
  number = group->number;
  part.nodes.erase(group, part.nodes.end());
}

}  // namespace mapfold
