#pragma once

#include "api/job.hpp"
#include "api/selection.hpp"
#include "engine/group/functors.hpp"

namespace mapfold {

/// A mapReduce job as any front end states it. `Options` describes its parts.
struct JobSpec {
  static JobSpec of(Map map, Reduce reduce, const Options& options);

  Functors functors;
  Selection input{};
  Selection results{.ofResults = true};
  bool combine = false;
  bool lenient = false;
  /// For the functors' arguments.
  std::string timezone{};
  Out out{};
  const Registry* registry = nullptr;
  Execution execution{};
};

/// Checks the options and resolves the functors.
Job mapReduceJob(const JobSpec& spec);

}  // namespace mapfold
