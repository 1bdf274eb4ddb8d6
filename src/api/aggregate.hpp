#pragma once

#include "mapfold/database.hpp"
#include "pipeline/aggregation.hpp"

/// The parts of `Collection::aggregate`, which a cluster's tasks use too.
namespace mapfold {

OwnedValue stagesOf(const Json& pipeline);
/// For a pipeline in that database.
pipeline::Terms termsOf(const std::filesystem::path& folder, const AggregateOptions& options,
                        const ReadOptions& input = {});

/// `run` runs the aggregation into an output.
Response respond(const pipeline::Aggregation& aggregation, const std::filesystem::path& folder,
                 const LineWriter& writer, const pipeline::Aggregation::Produce& run);

}  // namespace mapfold
