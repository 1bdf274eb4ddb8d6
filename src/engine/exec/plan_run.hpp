#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "engine/exec/job_context.hpp"
#include "engine/exec/output.hpp"
#include "engine/exec/runtime.hpp"
#include "input/source.hpp"

namespace mapfold {

/// What the stages of a running plan share. A *pass* reads one source to its end, through any streaming stages.
class PlanRun {
 public:
  /// A stage that holds documents may keep `heldBytes` in memory, and a lookup's table `tableBytes`.
  PlanRun(const Runtime& shared, size_t heldBytes, size_t tableBytes = 0)
      : runtime(shared), heldBytes_(heldBytes), tableBytes_(tableBytes) {}
  /// For a plan that a stage of `outer` runs. It has facts of its own.
  PlanRun(PlanRun& outer, const Runtime& own, size_t heldBytes) : PlanRun(own, heldBytes) {
    outermost_ = outer.outermost_;
  }

  size_t heldBytes() const { return heldBytes_; }
  size_t tableBytes() const { return tableBytes_; }
  PlanRun& outermost() const { return *outermost_; }
  /// What `make` gave for this key, to the first thread that asked. It lasts as long as the run.
  const void* once(const void* key, const std::function<std::shared_ptr<const void>()>& make);
  /// Takes what a worker learnt in this pass. Any thread may call it.
  void report(const JobFacts& learnt);
  /// `judge` may throw whenever a pass has ended, until a limit has cut one short.
  void judgeWithPass(std::function<void()> judge) { verdicts_.emplace_back(step, std::move(judge)); }
  /// For a source that joins a later pass: the passes that `open` makes leave alone what is to be judged with that.
  std::unique_ptr<Source> openAside(const std::function<std::unique_ptr<Source>()>& open);
  /// Judges the pass, unless it was cut short by a limit.
  void endPass(bool complete);

  const Runtime& runtime;
  /// Of the passes that have ended.
  JobFacts facts;
  /// Those of the passes that a limit cut short, by the number of the stage.
  std::map<size_t, Findings> unjudged;
  /// False for one task of a larger job, whose facts are judged with the others'.
  bool judges = true;
  /// The `Node::step` of the stage that is being opened.
  unsigned step = 0;

 private:
  struct Made {
    std::mutex mutex;
    std::shared_ptr<const void> thing;
  };

  size_t heldBytes_;
  size_t tableBytes_;
  PlanRun* outermost_ = this;
  std::mutex mutex_;
  JobFacts pass_;
  std::vector<std::pair<unsigned, std::function<void()>>> verdicts_;
  std::map<const void*, Made> made_;
};

/// What the rest of a plan needs of a stage's documents.
struct Wanted {
  PathSet paths = PathSet::all();
  /// Their files and lines, which take time to work out.
  bool places = true;
};

/// What every stage is opened with. A stage gives a source; one that holds documents first makes its pass, and lets go
/// of its input. All that a stage is given by reference outlives that source.
struct Opening {
  PlanRun& run;
  std::unique_ptr<Source> input;
  const Wanted& wanted;
  /// The stage's key in `JobFacts::findings`.
  size_t number;
  /// Names the stage in errors.
  const std::string& label;
};

/// Opens a plan's input, which need have only these paths.
using OpenInput = std::function<std::unique_ptr<Source>(const PathSet& paths)>;

}  // namespace mapfold
