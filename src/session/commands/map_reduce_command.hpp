#pragma once

#include <string>

#include "api/map_reduce.hpp"
#include "session/fields.hpp"

namespace mapfold {

/// A mapReduce command document as a job. `job.out.db` is as the command wrote it.
struct MapReduceCommand {
  /// Each field of `stored` joins the scope, unless that has its name.
  MapReduceCommand(const Fields& command, const Registry* registry, const Execution& execution, Value stored = {});

  std::string collection;
  JobSpec job;
};

}  // namespace mapfold
