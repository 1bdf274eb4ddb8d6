#pragma once

#include <functional>
#include <vector>

#include "query/eval/path_demand.hpp"
#include "query/mongo/expr.hpp"

/// For the strict checks: which paths a stage expects, and where they come from. A path is judged as early as it can
/// be, where no filter has yet dropped the documents that have it.
namespace mapfold::pipeline {

/// Where a path of a stage's documents is to be looked for.
enum class Lead {
  Before,     ///< In its input, perhaps under another name.
  Here,       ///< In its documents, whatever was dropped before.
  Unknown,    ///< In its documents, which prove nothing if some were dropped before.
  Elsewhere,  ///< The stage has seen to it.
};

/// May change the demand.
using Trace = std::function<Lead(PathDemand& demand)>;

void addDemands(std::vector<PathDemand>& demands, const Expr& expression);

/// For a path whose first `steps` name the value of an expression, given as it was written.
Lead traceInto(Value expression, size_t steps, PathDemand& demand);
/// For a path that the stage makes. Only its types are judged.
Lead madeHere(PathDemand& demand);

/// How many first steps are the same.
size_t commonSteps(PathView left, PathView right);

}  // namespace mapfold::pipeline
