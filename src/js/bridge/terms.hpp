#pragma once

#include <atomic>
#include <functional>
#include <mutex>

#include "engine/exec/runtime.hpp"

namespace mapfold::js {

/// The memory that the interpreters of one job share.
struct HeapBudget {
  explicit HeapBudget(const Runtime& runtime);
  /// Shares the limit out among as many workers as it has room for, if each keeps `keptBytes` for good.
  void shareOut(uint64_t keptBytes);

  /// What one interpreter may hold, however many there are.
  uint64_t limit;
  unsigned workers;
  /// An interpreter that stays under this never waits.
  uint64_t share;
  /// What the interpreters held after their last collections.
  std::atomic<uint64_t> live = 0;
  /// Those that need more than their shares take turns.
  std::timed_mutex turn;
};

/// What JavaScript sees of an integer past 32 bits that was not written with a type, and what its own become.
enum class Integers {
  Mongo,    ///< A `NumberLong` or a `NumberDecimal`, as after mongoimport.
  Doubles,  ///< The same, and every number comes back as a double, as in MongoDB.
  Plain,    ///< A number, or past `kLargestNumber` a BigInt. Both come back as integers.
};
/// See `Functors`.
constexpr Integers integersFor(bool strict, bool onlyDoubles) {
  if (strict) return Integers::Plain;
  return onlyDoubles ? Integers::Doubles : Integers::Mongo;
}
constexpr int64_t kLargestNumber = int64_t{1} << 53;

using HostFunction = std::function<OwnedValue(Value arguments)>;

/// Thrown by a host function to end the running code. Unlike an `Error`, no JavaScript `catch` sees it.
struct Exit {
  int status;
};

}  // namespace mapfold::js
