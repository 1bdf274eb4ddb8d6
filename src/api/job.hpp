#pragma once

#include <functional>
#include <optional>

#include "engine/functors.hpp"
#include "engine/job_context.hpp"
#include "engine/reduce_plan.hpp"
#include "engine/select.hpp"
#include "mapfold/database.hpp"
#include "store/out_modes.hpp"

namespace mapfold {

/// Compiles the query and the sort. Malformed ones are usage errors.
Selection compileSelection(const Json& query, const Json& sort, uint64_t limit);

/// Takes a job's results where its options say: through `top`, then inline, to a writer or into a collection.
/// Making it checks those options, so that a job fails before it reads.
class Delivery {
 public:
  /// Writes all results to the output, in key order, and returns how many there were.
  using Produce = std::function<uint64_t(const Output&)>;

  /// All three must outlive it.
  Delivery(const Runtime& runtime, const Top& top, const Out& out, const std::filesystem::path& database,
           std::vector<InputFile> inputs);

  /// Sets the response's results, collection and output count. `resume` is for `Out::reduce`.
  void deliver(const Produce& produce, const Resume& resume, Response& response);

 private:
  std::shared_ptr<Spool> spool(const Produce& produce) const;
  uint64_t store(const Produce& produce, const Resume& resume);

  const Runtime& runtime_;
  const Top& top_;
  const Out& out_;
  CollectionName target_;
  std::optional<ReplaceGuard> guard_;
};

/// One mapReduce job. Making it checks the options and resolves the functors; nothing is read until `run`.
class Job {
 public:
  /// `options` must outlive it.
  Job(Map map, Reduce reduce, const Options& options);

  Response run(const CollectionData& input) const;
  /// As `run`, with `compute` in place of the map and reduce phases, for another engine.
  Response run(const std::filesystem::path& database, std::vector<InputFile> inputs,
               const std::function<JobFacts(const Output&)>& compute) const;

  const Runtime& runtime() const { return runtime_; }
  const Selection& selection() const { return selection_; }
  const Functors& functors() const { return functors_; }
  const ReducePlan& plan() const { return plan_; }

 private:
  JobFacts mapAndReduce(Source& source, const Output& output) const;

  const std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  const Options& options_;
  const Runtime runtime_;
  const Selection selection_;
  const Functors functors_;
  const ReducePlan plan_;
};

}  // namespace mapfold
