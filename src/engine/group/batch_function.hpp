#pragma once

#include <span>
#include <vector>

#include "base/arena.hpp"
#include "mapfold/value.hpp"

namespace mapfold {

/// A list reducer or a finalizer that is costly to enter, and so takes many small keys at once too.
class BatchFunction {
 public:
  /// A reducer's input is the array of the key's values.
  struct Call {
    Value key;
    Value input;
  };

  /// Makes the first calls, at least one, and adds their results, which lie in `arena`. If it throws, those before the
  /// call that failed are there.
  virtual void callSome(std::span<const Call> calls, Arena& arena, std::vector<Value>& results) = 0;

 protected:
  ~BatchFunction() = default;
};

}  // namespace mapfold
