#pragma once

#include <memory>
#include <optional>

#include "pipeline/planner.hpp"
#include "pipeline/target.hpp"

namespace mapfold::pipeline {

/// One run of a pipeline. Making it checks the stages; nothing is read until `run`. It is destroyed on the thread that
/// made it.
class Aggregation {
 public:
  using Terms = pipeline::Terms;
  /// Writes all results to the output.
  using Produce = std::function<JobFacts(const Output&)>;

  Aggregation(Value stages, Terms terms);

  const Runtime& runtime() const { return shared_.runtime; }
  /// Where `$out` or `$merge` stores the results. Null if they go to the output.
  const CollectionName* target() const { return target_ ? &target_->collection() : nullptr; }

  /// With a target, `JobFacts::output` is the number of documents that it then has.
  JobFacts run(const CollectionData& input, const Output& output);

  /// The pipeline, cut at its first `$group` for a cluster to run that.
  struct Halves {
    /// The stages up to and with that one, as they were written.
    Value firstStages;
    Plan before;
    const Grouping& grouping;
    Plan after;
  };
  /// In place of `run`. A pipeline that cannot be right in parts is a usage error.
  Halves split();
  /// For a stage of `Halves::after`.
  size_t heldBytes() const { return shared_.heldBytes(); }
  /// Takes the results to the target, or else to the output. `inputs` are the files that they come from.
  JobFacts deliver(const std::vector<InputFile>& inputs, const Produce& produce, const Output& output);

 private:
  const OwnedValue stages_;
  Shared shared_;
  Setting setting_;
  Arena constants_;
  std::optional<Target> target_;
  std::vector<Part> parts_;
};

}  // namespace mapfold::pipeline
