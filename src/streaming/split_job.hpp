#pragma once

#include "engine/group/group_stage.hpp"
#include "mapfold/task.hpp"
#include "store/collection_data.hpp"
#include "streaming/state_lines.hpp"

namespace mapfold {

/// The two halves of a group stage, with the lines of `StateLines` between them.
struct SplitJob {
  /// Writes the lines of one map task. `before` gives the group stage its input.
  void map(const Plan& before, const CollectionData& input, const TaskPlace& place, const LineWriter& writer) const;
  /// Puts the lines of map tasks back into a shuffle, and judges their facts, which the run then has.
  std::unique_ptr<Shuffle> gather(const CollectionData& lines, PlanRun& run) const;

  StateLines stateLines() const { return {reduceText, group.plan().ordered()}; }

  const Runtime& runtime;
  const GroupStage& group;
  /// These three tell lines of another job. An empty `mapText` goes with any.
  std::string mapText;
  std::string reduceText;
  std::string optionsText;
  /// What errors call the reducer.
  std::string label;
};

}  // namespace mapfold
