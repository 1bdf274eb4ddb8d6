#pragma once

#include <optional>

#include "engine/window/window_functions.hpp"
#include "query/mongo/expr.hpp"

namespace mapfold {

/// Which rows of a partition an output of one row looks at: by default, all.
struct WindowBounds {
  /// From `from` up to, but not with, `to`.
  struct Rows {
    size_t from = 0;
    size_t to = 0;
    bool operator==(const Rows&) const = default;
  };
  /// With neither member, it is unbounded.
  struct Bound {
    /// Counts from the row itself.
    std::optional<int64_t> rows;
    /// Gives the bound's value for `{at: VALUE}`.
    std::optional<Expr> value;
  };

  Rows at(const Partition& partition, size_t row, Arena& arena) const;

  Bound lower;
  Bound upper;
  /// For a range: `Int32` for numbers, or `Date`.
  Type rangeType = Type::Missing;
};

}  // namespace mapfold
