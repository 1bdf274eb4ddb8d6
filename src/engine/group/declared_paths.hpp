#pragma once

#include <vector>

#include "engine/checks/findings.hpp"
#include "functors/parts.hpp"
#include "query/language/row_selector.hpp"

namespace mapfold {

/// The paths that a map declares. One that cannot be read is a usage error.
class DeclaredPaths {
 public:
  explicit DeclaredPaths(const Map& map);

  const PathSet& paths() const { return paths_; }
  /// Looks for those that have to be in some document. A path costs time only until it is found. Each worker needs its
  /// own copy for this.
  void search(const Batch& batch);
  void report(Findings& findings) const;

 private:
  struct Sought {
    RowSelector selector;
    bool found = false;
  };

  PathSet paths_ = PathSet::all();
  std::vector<Sought> sought_;
};

}  // namespace mapfold
