#pragma once

#include "mapfold/reduce.hpp"

namespace mapfold {

/// A job's three steps and the scope that they share.
struct Functors {
  Map map;
  Reduce reduce;
  Finalize finalize;
  OwnedValue scope;

  bool serial() const { return map.serial || reduce.serial || finalize.serial; }
};

}  // namespace mapfold
