#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "mapfold/execution.hpp"
#include "mapfold/skipped.hpp"

namespace mapfold {

class Collection;

/// A Hadoop Streaming job, to run on this machine.
struct StreamJob {
  /// Commands for /bin/sh. An empty mapper or reducer passes its lines on.
  std::string mapper{};
  std::string combiner{};
  std::string reducer{};
  /// Zero: the mappers' lines are the output. Absent: the property `mapreduce.job.reduces`, or 1.
  std::optional<unsigned> reducers{};
  /// For the commands' environment.
  std::map<std::string, std::string> variables{};
  /// Hadoop's `-D`. Each is also a variable, with `_` for its dots.
  std::map<std::string, std::string> properties{};
  /// If there are any, the commands run in a private folder that holds them. "PATH#NAME" renames one.
  std::vector<std::string> files{};

  /// A folder that does not exist yet. It appears, with `part-00000`... and `_SUCCESS`, if the job succeeds.
  std::filesystem::path output{};
  /// Without `output`, takes the text of all parts in order, from any worker, one call at a time.
  std::function<void(std::string_view lines)> writer{};
  /// `threads` commands run at a time. `log` gets what they write on standard error.
  Execution execution{};
};

struct StreamResponse {
  /// "GROUP.NAME" of each `reporter:counter:` line.
  std::map<std::string, int64_t, std::less<>> counters;
  Skipped skipped;
};

/// Mappers get the lines of text files, and one compact line for each document of `.json` files, `.bson` files and
/// collections in memory.
StreamResponse stream(const Collection& input, const StreamJob& job);

}  // namespace mapfold
