#pragma once

#include "api/job.hpp"
#include "engine/plan/split.hpp"
#include "mapfold/task.hpp"
#include "streaming/state_lines.hpp"

namespace mapfold {

/// A job that is run in parts: map tasks up to its first group, reduce tasks for the group's results, and the rest in
/// one place. Making it refuses what cannot be right that way.
class ClusterJob {
 public:
  /// What tells the lines of one job from another's.
  struct Identity {
    /// Empty: any goes with it.
    std::string map;
    /// Or a pipeline's stages, as far as the tasks run them.
    std::string reduce;
    /// The flags, each with its value, that a task of the command line needs beside those.
    std::vector<std::string> flags;
  };

  /// Without a map, it can only reduce.
  static ClusterJob of(Map map, Reduce reduce, const Options& options);
  static ClusterJob of(const Json& pipeline, const std::filesystem::path& database, const AggregateOptions& options);

  const Runtime& runtime() const { return *job_.runtime; }
  const Identity& identity() const { return identity_; }
  StateLines stateLines() const { return {identity_.reduce, split_.grouping->plan().ordered()}; }
  bool emits() const { return split_.grouping->plan().emits(); }
  bool goesOnAfterGroup() const { return !split_.rest.nodes.empty() || job_.sink.store; }

  /// Writes the lines of one map task.
  void map(const CollectionData& input, const TaskPlace& place, const LineWriter& writer) const;
  /// Writes the group's results for the lines of map tasks, and judges their facts. `forResuming`: see `KeyReducer`.
  JobFacts reduce(const CollectionData& lines, const Output& output, bool forResuming) const;
  /// Runs the rest on the results that `groups` writes. `inputs` are the files that those come from.
  Response finish(const std::filesystem::path& database, std::vector<InputFile> inputs,
                  const Sink::Produce& groups) const;

 private:
  ClusterJob(Identity identity, Job job) : identity_(std::move(identity)), job_(std::move(job)), split_(job_.plan) {}

  const Identity identity_;
  const Job job_;
  const SplitPlan split_;
};

}  // namespace mapfold
