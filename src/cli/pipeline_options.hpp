#pragma once

#include "cli/session.hpp"

/// What `mapfold aggregate` shares with the commands for clusters.
namespace mapfold::cli {

/// --pipeline and --let
std::vector<Option> pipelineOptions();
std::string pipelineText(const Flags& flags);
AggregateOptions aggregateOptions(const Session& session);

}  // namespace mapfold::cli
