#include "engine/plan/rules.hpp"

namespace mapfold {

/// Where only the elements of a lookup's array go on, no document has to hold all of them.
void rules::cutUnnestedLookups(Plan& plan) {
  for (size_t index = 1; index < plan.nodes.size(); ++index) {
    Node& node = plan.nodes[index - 1];
    auto* lookup = node.as<op::Lookup>();
    const auto* unnest = plan.nodes[index].as<op::Unnest>();
    if (lookup == nullptr || unnest == nullptr || !unnest->index.empty() || !node.branches[1].nodes.empty()) continue;
    lookup->rules.mayCut = unnest->path == lookup->rules.as;
  }
}

}  // namespace mapfold
