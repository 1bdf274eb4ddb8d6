#pragma once

#include <optional>

#include "mapfold/database.hpp"
#include "store/out_modes.hpp"

namespace mapfold {

/// Takes a plan's results where an `Out` says: inline, to a writer or into a collection. Making it checks the target,
/// so that a job fails before it reads.
class Delivery {
 public:
  /// Writes all results to the output.
  using Produce = std::function<JobFacts(const Output&)>;

  struct Terms {
    /// A bare name is checked for slips: an extension, and results that an empty input would wipe out.
    bool strict = true;
    /// The results come in the order of `_id`.
    bool inKeyOrder = true;
    /// For `Out::reduce`.
    Resume resume{};
  };

  /// The runtime and `out` must outlive it.
  Delivery(const Runtime& runtime, const Out& out, const std::filesystem::path& database, std::vector<InputFile> inputs,
           Terms terms);

  Response deliver(const Produce& produce);

 private:
  uint64_t store(const std::shared_ptr<const Spool>& results, const JobFacts& facts);

  const std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  const Runtime& runtime_;
  const Out& out_;
  const Terms terms_;
  CollectionName target_;
  std::optional<ReplaceGuard> guard_;
};

/// Runs `produce` into a new spool. `name` is as for `Spool`.
std::shared_ptr<const Spool> spooled(const Runtime& runtime, std::string name,
                                     const std::function<void(const Output&)>& produce);

}  // namespace mapfold
