#pragma once

#include "engine/plan/plan.hpp"
#include "query/language/predicate.hpp"
#include "query/language/row_selector.hpp"
#include "query/mongo/filter.hpp"

/// The stages that keep or change documents one by one. `flag` names the option that each comes from.
namespace mapfold {

/// A path to look for in all documents, whatever a later stage keeps of them.
struct Watch {
  PathDemand demand;
  std::string flag;
  Findings::Dialect dialect;
  /// As an error names it.
  std::string text;
};

/// Appends a filter's or a sort's demands.
void addWatches(std::vector<Watch>& watches, std::span<const PathDemand> demands, const std::string& flag,
                Findings::Dialect dialect);

/// Passes all documents on, and makes the findings by which the strict checks judge them. A path costs time only until
/// it has been found.
std::shared_ptr<Stage> watchStage(std::vector<Watch> watches, bool ofResults = false);

std::shared_ptr<Stage> matchStage(Filter filter, std::string label);
/// `findings` is the number of the watch stage that its paths are judged with. None: they are not.
std::shared_ptr<Stage> matchStage(Predicate predicate, std::string flag, std::optional<size_t> findings);

/// Each row of the selector's one argument becomes a document. Only the paths for which `judged` holds are reported.
std::shared_ptr<Stage> selectStage(RowSelector selector, std::string flag, std::optional<size_t> findings,
                                   std::function<bool(std::string_view path)> judged);

}  // namespace mapfold
