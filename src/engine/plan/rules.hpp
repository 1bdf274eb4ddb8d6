#pragma once

#include "engine/plan/plan.hpp"

namespace mapfold {

/// The optimizer's rules, in the order in which it applies them. None changes an answer.
namespace rules {

// These change one row of nodes, and are applied to each branch too.
void filtersBeforeSorts(Plan& plan);
void cutUnnestedLookups(Plan& plan);
void limitsForward(Plan& plan, bool carriesState);
void dropNeedlessSorts(Plan& plan, bool carriesState);
void joinsByTable(Plan& plan);
void leaveOrderToSorts(Plan& plan);
void sortsToTopN(Plan& plan);

// These see to the branches themselves.
void placeChecks(Plan& plan);
void pathsIntoScans(Plan& plan, const Wanted& wanted);
/// True if it added a node, whose paths are not yet known.
bool narrowBeforeHolding(Plan& plan);
void numberNodes(Plan& plan);

}  // namespace rules

}  // namespace mapfold
