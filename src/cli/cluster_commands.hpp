#pragma once

#include "cli/session.hpp"

/// The part of `run` and `aggregate` that takes a job to Spark.
namespace mapfold::cli {

std::vector<Option> engineOptions();
/// Spark's options without `--engine spark` are a usage error.
bool wantsSpark(const Flags& flags);
void runOnSpark(Session& session);

}  // namespace mapfold::cli
