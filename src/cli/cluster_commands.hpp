#pragma once

#include "cli/session.hpp"

/// The part of `mapfold run` that takes a job to Spark.
namespace mapfold::cli {

/// What a map task reads, and where its lines go. `task columns` is one that stops once it has judged its cells.
struct MapEnds {
  explicit MapEnds(const Session& session);

  Collection input;
  LineWriter writer;
};

std::vector<Option> engineOptions();
/// Spark's options without `--engine spark` are a usage error.
bool wantsSpark(const Flags& flags);
void runOnSpark(Session& session);

}  // namespace mapfold::cli
