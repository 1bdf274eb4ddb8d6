#pragma once

#include "functors/parts.hpp"

namespace mapfold {

/// A job's three steps and the scope that they share.
struct Functors {
  Map map;
  Reduce reduce;
  Finalize finalize;
  OwnedValue scope;

  /// False for a job that was written for MongoDB, and is to be answered as it does.
  bool strict = true;
  /// If not `strict`: whole numbers from JavaScript are doubles too, as in MongoDB. Typed clients need that.
  bool onlyDoubles = false;
  /// See `Options::reduceSingleValues`.
  bool reduceSingleValues = true;
  /// For functors that need much memory on each worker.
  size_t mostWorkers = SIZE_MAX;

  bool serial() const { return map.serial || reduce.serial || finalize.serial; }
  size_t workerLimit() const { return serial() ? 1 : mostWorkers; }
};

}  // namespace mapfold
