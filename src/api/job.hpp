#pragma once

#include <memory>

#include "api/sink.hpp"
#include "engine/plan/plan.hpp"
#include "store/collection_data.hpp"

namespace mapfold {

/// What every front end makes: a plan, where its results go, and what it may use. Nothing is read until it runs. It is
/// destroyed on the thread that made it.
struct Job {
  Job(const Execution& execution, const Strictness& strictness);

  Response run(const CollectionData& input) const;
  /// The plan as it would run.
  std::string explain(const CollectionData& input) const;

  // In the order in which they need each other.
  std::unique_ptr<Runtime> runtime;
  /// Whatever the nodes refer to.
  std::shared_ptr<const void> parsed;
  Plan plan;
  Sink sink;
};

}  // namespace mapfold
