#pragma once

#include "api/delivery.hpp"
#include "api/selection.hpp"
#include "engine/group/group_stage.hpp"
#include "store/collection_data.hpp"

namespace mapfold {

/// A mapReduce job as any front end states it. `Options` describes its parts.
struct JobSpec {
  static JobSpec of(Map map, Reduce reduce, const Options& options);

  Functors functors;
  Selection input{};
  Selection results{.ofResults = true};
  bool combine = false;
  /// For the functors' arguments.
  std::string timezone{};
  Out out{};
  const Registry* registry = nullptr;
  Execution execution{};
};

/// The plan of one mapReduce job. Making it checks the options and resolves the functors; nothing is read until `run`.
class Job {
 public:
  explicit Job(JobSpec spec);
  Job(Map map, Reduce reduce, const Options& options) : Job(JobSpec::of(std::move(map), std::move(reduce), options)) {}

  Response run(const CollectionData& input) const;
  /// As `run`, for another engine: `reduce` writes all of the group stage's results.
  Response run(const std::filesystem::path& database, std::vector<InputFile> inputs,
               const Delivery::Produce& reduce) const;

  const JobSpec& spec() const { return spec_; }
  const Runtime& runtime() const { return runtime_; }
  /// The stages before the group stage.
  const Plan& inputPlan() const { return inputPlan_; }
  const GroupStage& group() const { return *group_; }

 private:
  Response deliver(const std::filesystem::path& database, std::vector<InputFile> inputs,
                   const Delivery::Produce& produce) const;

  const JobSpec spec_;
  const Runtime runtime_;
  Plan inputPlan_;
  std::shared_ptr<GroupStage> group_;
  Plan plan_;
};

}  // namespace mapfold
