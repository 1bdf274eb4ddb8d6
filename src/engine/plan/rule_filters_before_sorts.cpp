#include "engine/plan/rules.hpp"

namespace mapfold {

/// A sort then has fewer documents.
void rules::filtersBeforeSorts(Plan& plan) {
  std::vector<Node>& nodes = plan.nodes;
  for (size_t index = 0; index < nodes.size(); ++index) {
    for (size_t at = index; at > 0 && nodes[at].is<op::Filter>() && nodes[at - 1].is<op::Sort>(); --at)
      std::swap(nodes[at], nodes[at - 1]);
  }
}

}  // namespace mapfold
