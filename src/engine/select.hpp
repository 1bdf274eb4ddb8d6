#pragma once

#include "engine/pass.hpp"

namespace mapfold {

/// Writes all of a source's documents.
inline JobFacts select(const Runtime& runtime, Source& source, std::nullptr_t, const Output& output) {
  PlanRun run(runtime, 0);
  run.judges = false;
  writeInOrder(run, source, output);
  return std::move(run.facts);
}

}  // namespace mapfold
