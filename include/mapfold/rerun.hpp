#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>

namespace mapfold {

struct Response;

/// Keeps each input file's states for a job, so that the next run reads only what is new. The results are those of a
/// whole run. Any number of jobs, threads and processes of one user may share a folder.
struct Cache {
  /// Empty: no cache. It is made if need be, and nobody else may be able to write to it.
  std::filesystem::path folder{};
  /// Past this size, what was used longest ago is removed. Zero: 1 GiB.
  uint64_t bytes = 0;
  /// Tells apart jobs whose C++ functors are not from plug-ins, and is needed for them. Change it with all that they
  /// capture or look up. A new build of the program is noticed without it.
  std::string key{};
};

/// How much of its input a job with a `Cache` had to read. An archive is one file.
struct CacheUse {
  uint64_t files = 0;
  uint64_t filesRead = 0;
  uint64_t bytes = 0;
  uint64_t bytesRead = 0;
};

/// Keeps a job running on files that grow, new files in a folder, and pipes. It ends when `update` gives false, when
/// the input is only pipes and all have ended, or by `Execution::stop`.
struct Follow {
  /// If set, it is called on the job's own thread whenever there was new input. A job that groups has all of its
  /// results each time. Any other has those that are new, with `Response::onlyNew`.
  std::function<bool(const Response&)> update{};
  /// The time between two looks at the files.
  std::chrono::milliseconds every{1000};
};

}  // namespace mapfold
