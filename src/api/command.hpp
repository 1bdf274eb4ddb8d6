#pragma once

#include <functional>
#include <string>

#include "api/job.hpp"

namespace mapfold {

/// A mapReduce command document as a job. `job.out.db` is as the command wrote it.
struct MapReduceCommand {
  /// Each field of `stored` joins the scope, unless that has its name.
  MapReduceCommand(Value command, const Registry* registry, const Execution& execution, Value stored = {});

  /// Whether a functor is `@FILE`.
  bool readsFiles() const;

  std::string collection;
  JobSpec job;
};

/// Runs `action(index, step)` for a command, or for each in an array of them. An error then names its step.
void forEachStep(Value commands, const std::function<void(size_t, Value)>& action);

/// Throws unless the collation is missing or compares bytes.
void checkCollation(Value collation);

/// Lowers the time limit to a command's `maxTimeMS`, where zero is none.
void limitTime(Execution& execution, uint64_t millis);

}  // namespace mapfold
