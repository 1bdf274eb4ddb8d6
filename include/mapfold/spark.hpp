#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "mapfold/database.hpp"

namespace mapfold {

/// How to reach Spark. `spark-submit` is taken from $SPARK_HOME/bin, or else from the PATH.
struct Spark {
  /// Empty: what Spark's own configuration says.
  std::string master{};
  /// For `spark-submit --conf`.
  std::map<std::string, std::string> properties{};
  /// The mapfold command that the executors run. Its version must be that of this library.
  std::filesystem::path program = "mapfold";
  /// `program` is a file here, which Spark sends to the executors. Otherwise they have it already.
  bool sendProgram = false;
  /// Built plug-ins, which are sent too. `Options::registry` must have their functors.
  std::vector<std::filesystem::path> plugins{};
  /// The path or URI of a new folder, where Spark writes the results as JSON lines. Empty: they come back here.
  std::string output{};
};

/// Runs a job on Spark, with the results of a local run. Each input is a URI, or a file, folder or collection that the
/// executors see at the same path, and holds JSON lines or text. Functors are given as text. `execution.threads` and
/// `execution.memory` are for each task; by default they are `spark.task.cpus` and 1 GiB.
Response mapReduceOnSpark(const Spark& spark, const Database& database, const std::vector<std::string>& inputs, Map map,
                          Reduce reduce, const Options& options = {}, const ReadOptions& read = {});

/// The same for a pipeline. Its streaming stages and first `$group` run on Spark, and the later stages here.
Response aggregateOnSpark(const Spark& spark, const Database& database, const std::vector<std::string>& inputs,
                          const Json& pipeline, const AggregateOptions& options = {}, const ReadOptions& read = {});

}  // namespace mapfold
