#pragma once

#include <optional>

#include "pipeline/window/window_functions.hpp"

namespace mapfold::pipeline {

/// Which rows of a partition an output of one row looks at.
class WindowBounds {
 public:
  /// From `from` up to, but not with, `to`.
  struct Rows {
    size_t from = 0;
    size_t to = 0;
    bool operator==(const Rows&) const = default;
  };

  /// A missing `window` is the whole partition.
  WindowBounds(Value window, const SortOrder& order, const Setting& setting);

  Rows at(const Partition& partition, size_t row, Arena& arena) const;

 private:
  /// With neither member, it is unbounded.
  struct Bound {
    std::optional<int64_t> rows;
    /// Gives the bound's value for `{at: VALUE}`.
    std::optional<Expr> value;
  };

  size_t edge(const Bound& bound, bool upper, const Partition& partition, size_t row, Arena& arena) const;

  Bound lower_;
  Bound upper_;
  /// For a range: `Int32` for numbers, or `Date`.
  Type rangeType_ = Type::Missing;
};

}  // namespace mapfold::pipeline
