#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "engine/exec/job_context.hpp"
#include "engine/exec/output.hpp"
#include "input/source.hpp"

namespace mapfold {

/// What the stages of a running plan share. A *pass* reads one source to its end, through any streaming stages.
class PlanRun {
 public:
  /// A stage that holds documents may keep `heldBytes` in memory.
  PlanRun(const Runtime& shared, size_t heldBytes) : runtime(shared), heldBytes_(heldBytes) {}

  size_t heldBytes() const { return heldBytes_; }
  /// Takes what a worker learnt in this pass. Any thread may call it.
  void report(const JobFacts& learnt);
  /// Judges the pass, unless it was cut short by a limit.
  void endPass(bool complete);

  const Runtime& runtime;
  /// Of the passes that have ended.
  JobFacts facts;
  /// False for one task of a larger job, whose facts are judged with the others'.
  bool judges = true;

 private:
  size_t heldBytes_;
  std::mutex mutex_;
  JobFacts pass_;
};

/// What the rest of a plan needs of a stage's documents.
struct Wanted {
  PathSet paths = PathSet::all();
  /// Their files and lines, which take time to work out.
  bool places = true;
};

/// One stage of a plan. It is immutable, and outlives what it opens.
class Stage {
 public:
  struct Opening {
    PlanRun& run;
    std::unique_ptr<Source> input;
    Wanted wanted;
    /// The stage's own number, for `JobFacts::findings`.
    size_t number;
  };

  virtual ~Stage() = default;
  /// What it reads of its input, to give these paths.
  virtual PathSet reads(const PathSet& wanted) const = 0;
  /// It takes all of its input, within `PlanRun::heldBytes`, before it gives anything.
  virtual bool holds() const { return false; }
  /// Says, while the plan is made, that only so many documents will be read from it.
  virtual void expectLimit(uint64_t /*count*/) {}
  /// The stage's documents. One that holds makes its pass now, and lets go of its input.
  virtual std::unique_ptr<Source> open(Opening opening) const = 0;
};

/// Opens a plan's input, which need have only these paths.
using OpenInput = std::function<std::unique_ptr<Source>(const PathSet& paths)>;

/// Stages in a row. Every front end makes one, and nothing is read until it runs.
class Plan {
 public:
  /// Returns the stage's number.
  size_t add(std::shared_ptr<Stage> stage);
  /// Drops `skip` documents, and keeps the next `limit`, where zero is all. Reading stops there.
  void slice(uint64_t skip, uint64_t limit);
  /// Stages are numbered as they are here.
  size_t size() const { return items_.size(); }
  bool empty() const { return items_.empty(); }

  /// What it reads of its input.
  PathSet paths(PathSet wanted = PathSet::all()) const;
  /// A share of `bytes` for each stage that holds: two at most do so at one time. `others` follow the plan.
  size_t heldBytes(size_t bytes, size_t others = 0) const;

  /// Writes the documents in order, within the runtime's memory.
  JobFacts run(const Runtime& runtime, const OpenInput& input, const Output& output) const;
  /// The same within a run of the caller's. Returns the number of documents.
  uint64_t write(PlanRun& run, const OpenInput& input, const Output& output) const;
  /// The documents, for a pass of the caller's.
  std::unique_ptr<Source> open(PlanRun& run, const OpenInput& input, const Wanted& wanted = {}) const {
    return openFirst(items_.size(), run, input, wanted);
  }

 private:
  /// A stage, or else a slice.
  struct Item {
    std::shared_ptr<Stage> stage;
    uint64_t skip = 0;
    uint64_t limit = 0;

    uint64_t end() const { return limit == 0 ? 0 : skip + std::min(limit, UINT64_MAX - skip); }
  };

  std::unique_ptr<Source> openFirst(size_t count, PlanRun& run, const OpenInput& input, const Wanted& wanted) const;

  std::vector<Item> items_;
};

}  // namespace mapfold
