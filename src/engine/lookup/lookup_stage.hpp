#pragma once

#include "engine/exec/plan_run.hpp"
#include "engine/lookup/graph_search.hpp"
#include "engine/lookup/join_key.hpp"

namespace mapfold {

/// Gives each document an array of its matches in another input. That is read once into a table, which gives a
/// document's candidates, and further stages may run on those alone.
struct LookingUp {
  Path as;
  /// Of the document, for the key and those stages.
  std::vector<Expr> variables{};
  /// The same for all copies of one lookup, which share the table.
  const void* identity = nullptr;
  /// The matches are unnested next, so they may come in several arrays.
  bool mayCut = false;
  /// If set, the one variable gives the first keys, and each match more.
  std::optional<GraphRules> graph{};
};

/// One worker's own copy of all that reads the variables.
struct LookupWork {
  /// Where their values go.
  std::vector<std::shared_ptr<Value>> variables{};
  std::shared_ptr<JoinKey> key{};
  /// Opens the further stages, if there are any, of which `holders` hold documents at one time.
  std::function<std::unique_ptr<Source>(PlanRun& run, const OpenInput& candidates)> refine{};
  size_t holders = 0;
  /// Those stages give the same whenever their candidates and the variables are the same.
  bool isRepeatable = false;
};

std::unique_ptr<Source> lookupStage(const LookingUp& lookup, const std::function<LookupWork()>& makeWork,
                                    const std::function<std::unique_ptr<Source>(PlanRun&)>& openTable, Opening opening);

}  // namespace mapfold
