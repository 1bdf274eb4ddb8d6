#pragma once

#include "api/job.hpp"
#include "pipeline/terms.hpp"

namespace mapfold {

/// Parses the stages. Unless they end in `$out` or `$merge`, the results go to `output`, or with none are kept.
/// `zone` is for strict JavaScript, and for later steps.
Job pipelineJob(Value stages, pipeline::Terms terms, std::optional<Output> output, const TimeZone& zone = {});

/// The job of `Collection::aggregate`, whose stages find other collections as that input was found.
Job pipelineJob(const Json& pipeline, const CollectionData& input, const AggregateOptions& options);

OwnedValue stagesOf(const Json& pipeline);

}  // namespace mapfold
