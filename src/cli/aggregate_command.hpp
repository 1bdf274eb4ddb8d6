#pragma once

#include "cli/session.hpp"
#include "mapfold/task.hpp"

/// What `mapfold aggregate` shares with the commands for clusters.
namespace mapfold::cli {

/// --pipeline and --let
std::vector<Option> pipelineOptions();
std::string pipelineText(const Flags& flags);
AggregateOptions aggregateOptions(const Session& session);

/// `mapfold task` with --pipeline.
void runPipelineTask(Session& session, const TaskPlace& place);

}  // namespace mapfold::cli
