#pragma once

#include <memory>

#include "api/sink.hpp"
#include "engine/plan/plan.hpp"
#include "rerun/cached_run.hpp"
#include "store/collection_data.hpp"

namespace mapfold {

/// What every front end makes: a plan, where its results go, and what it may use. Nothing is read until it runs. It is
/// destroyed on the thread that made it.
struct Job {
  Job(const Execution& execution, const Strictness& strictness);

  Response run(const CollectionData& input) const;
  /// As `Sink::deliver`, with reports of progress.
  Response deliver(const Sink& to, const CollectionData& input, const std::vector<InputFile>& files,
                   const Sink::Produce& produce) const;
  /// The plan as it would run.
  std::string explain(const CollectionData& input) const;

  // In the order in which they need each other.
  std::unique_ptr<Runtime> runtime;
  /// Whatever the nodes refer to.
  std::shared_ptr<const void> parsed;
  Plan plan;
  Sink sink;

  // For `runAsAsked`.
  Cache cache;
  PlanIdentity identity;
  Follow follow;
  std::stop_token stop;
};

}  // namespace mapfold
