#pragma once

#include "api/job.hpp"
#include "streaming/split_job.hpp"

namespace mapfold {

/// A job that is run in parts. Making it refuses what cannot be right that way.
class TaskJob {
 public:
  /// Without a map, it can only reduce.
  TaskJob(Map map, Reduce reduce, const Options& options);

  const Job& job() const { return job_; }

  void map(const CollectionData& input, const TaskPlace& place, const LineWriter& writer) const;
  /// Writes all results, with none of the stages after them. `forResuming`: see `KeyReducer`.
  JobFacts reduce(const CollectionData& lines, const Output& output, bool forResuming) const;
  /// The flags, each with its value, that give a task of the command line this job's query, scope and other options.
  std::vector<std::string> taskFlags() const;

 private:
  SplitJob split() const;

  // Resolving replaces the texts of functors, so these come first.
  const std::string mapText_;
  const std::string reduceText_;
  const Job job_;
};

}  // namespace mapfold
