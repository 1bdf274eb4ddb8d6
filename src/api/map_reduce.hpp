#pragma once

#include "api/job.hpp"
#include "api/selection.hpp"
#include "engine/group/functors.hpp"

namespace mapfold {

/// What a job with no map has.
inline constexpr const char* kMapOfAll = "emit(null)";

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
  /// If it has more steps, all of its options, with the `out` of the last.
  std::optional<Options> later{};
};

/// Checks the options, resolves the functors, and adds one step to the job. It sets the sink.
void addMapReduce(Job& job, const JobSpec& spec);

}  // namespace mapfold
