#pragma once

#include "api/aggregate.hpp"
#include "streaming/split_job.hpp"

namespace mapfold {

/// A pipeline that is run in parts: its streaming stages and first `$group` as the two tasks, and the later stages on
/// their results. Making it refuses what cannot be right that way.
class PipelineTask {
 public:
  PipelineTask(const Json& pipeline, const std::filesystem::path& database, const AggregateOptions& options);

  const Runtime& runtime() const { return aggregation_.runtime(); }
  bool hasLaterStages() const { return !halves_.after.empty() || aggregation_.target() != nullptr; }
  /// The stages that the tasks run, and the flags, each with its value, that they need beside them.
  const std::string& taskStages() const { return taskStages_; }
  const std::vector<std::string>& taskFlags() const { return flags_; }

  void map(const CollectionData& input, const TaskPlace& place, const LineWriter& writer) const;
  /// Writes the groups, with none of the stages after them.
  JobFacts reduce(const CollectionData& lines, const Output& output) const;
  /// Runs the later stages on the groups that `reduce` writes. `inputs` are files that `$out` must not replace.
  Response finish(const std::vector<InputFile>& inputs, const pipeline::Aggregation::Produce& reduce);

 private:
  SplitJob split() const;

  const std::filesystem::path database_;
  const LineWriter writer_;
  pipeline::Aggregation aggregation_;
  const pipeline::Aggregation::Halves halves_;
  const std::string taskStages_;
  std::vector<std::string> flags_;
};

}  // namespace mapfold
