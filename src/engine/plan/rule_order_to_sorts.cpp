#include "engine/plan/rules.hpp"

namespace mapfold {

/// A group whose results are sorted next need not put them in order, if the sort settles ties as that order would have.
void rules::leaveOrderToSorts(Plan& plan) {
  op::Group* group = nullptr;
  for (Node& node : plan.nodes) {
    auto* sort = node.as<op::Sort>();
    if (sort != nullptr && !sort->onlyForOddKeys && group != nullptr && group->grouping->mayGiveAnyOrder())
      group->inAnyOrder = sort->ordering.tiesById = true;
    auto* window = node.as<op::Window>();
    if (window != nullptr && window->per && group != nullptr && group->grouping->mayGiveAnyOrder()) {
      group->inAnyOrder = window->order.tiesById = true;
      window->paths.add(splitPath("_id"));
    }
    if (!node.is<op::Filter>()) group = node.as<op::Group>();
  }
}

}  // namespace mapfold
