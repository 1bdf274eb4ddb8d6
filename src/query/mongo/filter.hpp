#pragma once

#include <memory>

#include "base/arena.hpp"
#include "query/eval/path_demand.hpp"
#include "value/batch.hpp"

namespace mapfold {

struct ExprEnvironment;
class FilterNode;

/// A compiled MongoDB filter. It is immutable, so workers share it.
class Filter {
 public:
  /// Copies what it needs of `query`. Null and `{}` match everything. A malformed query is a usage error.
  /// `environment` is for `$expr`, `$where` and `$sampleRate`, and may be null.
  explicit Filter(Value query, const ExprEnvironment* environment = nullptr);

  bool matchesAll() const { return root_ == nullptr; }
  /// May allocate in `scratch`, which the caller resets. Throws when `$expr` fails; the caller adds the place.
  bool matches(const Document& document, Arena& scratch) const;
  /// Writes the rows of the batch that match to `kept`, and returns them. It may fail as `matches` does.
  Batch::Rows narrow(const Batch& batch, Arena& scratch, Batch::Row* kept) const;

  const std::vector<PathDemand>& demands() const { return demands_; }
  PathSet paths() const { return pathsOf(demands_); }

 private:
  std::vector<PathDemand> demands_;
  std::shared_ptr<const FilterNode> root_;
};

}  // namespace mapfold
