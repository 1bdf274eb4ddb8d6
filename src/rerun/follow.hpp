#pragma once

#include <chrono>
#include <stop_token>

#include "store/collection_data.hpp"

namespace mapfold {

struct Following {
  /// Runs `produce`, which writes all results, or only the new ones. False ends the job.
  std::function<bool(const std::vector<InputFile>& inputs, const std::function<JobFacts(const Output&)>& produce)>
      deliver;
  std::chrono::milliseconds every;
  std::stop_token stop;
};

/// Whether following gives all of the plan's results each time. Otherwise it gives the new ones.
bool followsTotals(const Plan& plan);

/// Runs a plan on what the input has, and again on whatever is added to it.
void follow(const Runtime& runtime, const Plan& plan, const CollectionData& input, const Following& terms);

}  // namespace mapfold
