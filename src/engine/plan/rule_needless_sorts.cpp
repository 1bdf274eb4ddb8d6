#include "engine/plan/rules.hpp"

#include <algorithm>

#include "engine/plan/properties.hpp"

namespace mapfold {
namespace {

bool isByIdAlone(const Ordering& ordering) {
  PathSet id;
  id.add(splitPath("_id"));
  return ordering.parts.size() == 1 && ordering.paths == id && !ordering.parts[0].descending;
}

}  // namespace

/// Unless its reducer emits, a group gives its results in the order of `_id`, and most take their documents in any.
void rules::dropNeedlessSorts(Plan& plan, bool carriesState) {
  std::vector<Node>& nodes = plan.nodes;
  for (size_t index = nodes.size(); index-- > 0;) {
    auto* sort = nodes[index].as<op::Sort>();
    if (sort == nullptr || sort->ordering.expressions) continue;
    // The check of its order must see the results past a limit too.
    const bool isLimited = std::ranges::any_of(std::span(nodes).subspan(index), limits);
    const auto* before = index > 0 ? nodes[index - 1].as<op::Group>() : nullptr;
    sort->onlyForOddKeys = !(plan.strict && isLimited) && before != nullptr && !before->grouping->plan().emits() &&
                           isByIdAlone(sort->ordering);
    const auto* group = index + 1 < nodes.size() ? nodes[index + 1].as<op::Group>() : nullptr;
    if (group == nullptr || carriesState || !ignoresOrder(*group->grouping)) continue;
    // A misspelt path is a slip all the same.
    std::ranges::move(nodes[index].demands, std::back_inserter(nodes[index + 1].demands));
    nodes.erase(nodes.begin() + static_cast<ptrdiff_t>(index));
  }
}

}  // namespace mapfold
