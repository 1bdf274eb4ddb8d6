#include "engine/plan/rules.hpp"

namespace mapfold {

/// A sort before a limit keeps only the documents that may be within it.
void rules::sortsToTopN(Plan& plan) {
  for (size_t index = 1; index < plan.nodes.size(); ++index) {
    auto* sort = plan.nodes[index - 1].as<op::Sort>();
    const auto* slice = plan.nodes[index].as<op::Slice>();
    if (sort != nullptr && slice != nullptr) sort->keeps = slice->end();
  }
}

}  // namespace mapfold
