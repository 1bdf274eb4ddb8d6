#pragma once

#include "value/path.hpp"
#include "value/values.hpp"

namespace mapfold {

/// A bit for each `typeRank`.
using TypeSet = uint32_t;

constexpr TypeSet typeBit(Type type) { return TypeSet{1} << typeRank(type); }

/// One use of a path in MongoDB's dialect, where a path steps through arrays by itself.
struct PathDemand {
  Path path;
  /// The query tests whether the path is there, so it need not be.
  bool optional = false;
  /// The types that the condition compares with. None: any will do.
  TypeSet types = 0;
};

inline PathSet pathsOf(std::span<const PathDemand> demands) {
  PathSet paths;
  for (const PathDemand& demand : demands) paths.add(demand.path);
  return paths;
}

}  // namespace mapfold
