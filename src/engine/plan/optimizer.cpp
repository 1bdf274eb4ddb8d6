#include "engine/plan/optimizer.hpp"

#include "engine/plan/rules.hpp"

namespace mapfold {
namespace {

void reorder(Plan& plan, bool carriesState) {
  if (!carriesState) rules::filtersBeforeSorts(plan);
  rules::cutUnnestedLookups(plan);
  rules::limitsForward(plan, carriesState);
  rules::dropNeedlessSorts(plan, carriesState);
  rules::joinsByTable(plan);
  if (!carriesState) rules::leaveOrderToSorts(plan);
  rules::sortsToTopN(plan);
  for (Node& node : plan.nodes) {
    for (Plan& branch : node.branches) reorder(branch, carriesState);
  }
}

}  // namespace

Plan optimized(Plan plan, const Wanted& wanted) {
  reorder(plan, plan.carriesState);
  if (plan.strict) rules::placeChecks(plan);
  rules::pathsIntoScans(plan, wanted);
  if (rules::narrowBeforeHolding(plan)) rules::pathsIntoScans(plan, wanted);
  rules::numberNodes(plan);
  return plan;
}

Plan optimized(Plan plan, Output::Encoding encoding) {
  plan = optimized(std::move(plan), Wanted{encoding == Output::Encoding::Nothing ? PathSet() : PathSet::all(),
                                           encoding == Output::Encoding::Packed});
  if (auto* sort = plan.nodes.empty() ? nullptr : plan.nodes.back().as<op::Sort>())
    sort->asLines = encoding == Output::Encoding::JsonLines && !sort->onlyForOddKeys;
  return plan;
}

}  // namespace mapfold
