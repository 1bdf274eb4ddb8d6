#pragma once

#include <span>
#include <string>
#include <vector>

#include "engine/checks/findings.hpp"
#include "query/eval/path_demand.hpp"
#include "query/mongo/expr.hpp"
#include "query/mongo/sort_order.hpp"

/// For the strict checks: which paths a stage expects, and where they come from. A path is judged as early as it can
/// be, where no filter has yet dropped the documents that have it.
namespace mapfold {

/// Where a path of a stage's documents is to be looked for.
enum class Lead {
  Before,    ///< In its input, perhaps under another name.
  Here,      ///< In its documents, whatever was dropped before.
  Unknown,   ///< In its documents, which prove nothing if some were dropped before.
  InBranch,  ///< In the documents of its last branch, under another name.
};

/// A path to look for in all documents, whatever a later stage keeps of them.
struct Watch {
  PathDemand demand;
  /// The option that has the path.
  std::string optionName;
  Findings::Dialect dialect = Findings::Dialect::Filter;
  /// As an error names it. Empty: the path's names with dots between them, wherever it is judged.
  std::string text{};
  /// As `Node::step`.
  unsigned step = 0;
};

std::vector<Watch> watchesOf(std::span<const PathDemand> demands, const std::string& optionName,
                             Findings::Dialect dialect = Findings::Dialect::Filter);

std::vector<PathDemand> demandsOf(const SortOrder& order);

void addDemands(std::vector<PathDemand>& demands, const Expr& expression);

/// For a path whose first `steps` name the value of an expression, given as it was written.
Lead traceInto(Value expression, size_t steps, PathDemand& demand);
/// For a path that the stage makes. Only its types are judged.
Lead madeHere(PathDemand& demand);

/// How many first steps are the same.
size_t commonSteps(PathView left, PathView right);

}  // namespace mapfold
