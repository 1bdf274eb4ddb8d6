#include "engine/plan/properties.hpp"
#include "engine/plan/rules.hpp"

namespace mapfold {
namespace {

void number(Plan& plan, size_t& next) {
  const Node* check = nullptr;
  bool hasLimited = false;
  for (Node& node : plan.nodes) {
    node.number = next++;
    for (Plan& branch : node.branches) number(branch, next);
    if (node.is<op::Check>()) check = &node;
    const bool limited = hasLimited && check != &node;
    hasLimited = limited || limits(node);
    PathReporting* reporting = node.reporting();
    if (reporting == nullptr || check == nullptr) continue;
    reporting->judgedWith = check->number;
    if (!limited) continue;
    // The few documents that a limit leaves say nothing of a path that was not watched in all of them.
    reporting->onlyOf.emplace();
    for (const Watch& watch : check->as<op::Check>()->watches) reporting->onlyOf->push_back(watch.text);
  }
}

}  // namespace

/// Keeps the nodes' findings apart, but for those of an expression, which go with the check before it.
void rules::numberNodes(Plan& plan) {
  size_t next = 0;
  number(plan, next);
}

}  // namespace mapfold
