#pragma once

#include <optional>

#include "engine/checks/demands.hpp"
#include "engine/exec/plan_run.hpp"
#include "query/language/predicate.hpp"
#include "query/language/row_selector.hpp"
#include "query/mongo/filter.hpp"

namespace mapfold {

/// Passes all documents on, and makes the findings by which the strict checks judge them. A path costs time only until
/// it has been found.
std::unique_ptr<Source> watchStage(const std::vector<Watch>& watches, bool ofResults, Opening opening);

/// An expression looks for its own paths, as it runs.
struct PathReporting {
  /// The option that has the expression.
  std::string optionName;
  /// The number of the watch stage that its paths are judged with. None: they are not.
  std::optional<size_t> judgedWith{};
  /// If set, a path that is missing counts only if it is one of these.
  std::optional<std::vector<std::string>> onlyOf{};
  /// As `Node::step`.
  unsigned step = 0;
};

/// Both must outlive the result.
PathReport reportTo(JobFacts& facts, const PathReporting& reporting);

std::unique_ptr<Source> filterStage(const Filter& filter, Opening opening);
std::unique_ptr<Source> filterStage(const Predicate& predicate, const PathReporting& reporting, Opening opening);
/// Each row of the selector's one argument becomes a document.
std::unique_ptr<Source> selectStage(const RowSelector& selector, const PathReporting& reporting, Opening opening);
/// Names the step in errors: `before` for those of the input, and `after` for those of whatever takes its documents.
std::unique_ptr<Source> betweenSteps(std::unique_ptr<Source> input, unsigned before, unsigned after);
/// Counts its documents as `JobFacts::read`.
std::unique_ptr<Source> countingStage(PlanRun& run, std::unique_ptr<Source> input);

}  // namespace mapfold
