#pragma once

#include <optional>
#include <string>

#include "mapfold/database.hpp"

/// The two halves of a job as filters, for a cluster engine to put its shuffle between. A map task writes
/// `key<TAB>state` lines of plain ASCII, and all lines of one key must reach the same reduce task.
namespace mapfold {

/// Where a map task's input lies in the whole input.
struct TaskPlace {
  static constexpr uint64_t kLastPart = INT32_MAX;

  /// Any numbers that rise with the input's order. It overrides what the file and its offset tell.
  std::optional<uint64_t> part{};
  /// The file that standard input is a split of, for messages, `source()` and the order.
  std::string file{};
  std::optional<uint64_t> offset{};
  /// The job's input paths in order, with commas between them.
  std::string inputs{};

  /// From the variables that Hadoop Streaming sets.
  static TaskPlace fromEnvironment();
};

/// Refuses `sort`, `limit` and functors that carry state, and, if the place is unknown, a job that depends on order.
/// `options.top` and `options.out` are left to the reduce task.
void mapTask(const Collection& input, Map map, Reduce reduce, const Options& options, const TaskPlace& place,
             const LineWriter& writer);

/// `lines` are files of the map tasks' lines, in any order. `map` may be empty. Damaged lines, and those of another job
/// or version, are errors. The map tasks' counts and counters all travel under one key, so one reduce task gets them.
Response reduceTask(const Collection& lines, Map map, Reduce reduce, const Options& options);

}  // namespace mapfold
