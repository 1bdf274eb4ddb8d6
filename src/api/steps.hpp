#pragma once

#include "api/map_reduce.hpp"
#include "mapfold/options.hpp"

namespace mapfold {

/// The number by which errors name a job's first step: none, if it is the only one.
inline unsigned firstStepOf(const std::vector<NextStep>& then) { return then.empty() ? 0 : 1; }

/// Ends the step that the plan has, adds those of `whole.then`, and sets the sink for the last. Of the other options it
/// takes those that hold for all steps. `ofPairs`: the plan gives a join's pairs.
void addLaterSteps(Job& job, const Options& whole, bool ofPairs = false);

/// With no `output`, it keeps the documents.
Job findJob(const FindOptions& options, std::optional<Output> output);
Job findJobInto(const Out& out, const FindOptions& options);

Job mapReduceJob(const JobSpec& spec);

}  // namespace mapfold
