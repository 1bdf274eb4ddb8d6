#pragma once

#include <span>

#include "engine/exec/runtime.hpp"

namespace mapfold {

/// Bounds how much one stage may add to one document. A value that is used twice is not copied, so stages that each
/// double a document would take no memory until a sort or the output needs all of it at once.
class GrowthLimit {
 public:
  explicit GrowthLimit(const Runtime& runtime);

  /// Whether these values take more than the limit.
  bool mayBePassedBy(std::span<const Value> added) const {
    size_t bytes = 0;
    for (const Value value : added)
      bytes += value.isObject() || value.isArray() ? weigh(value, most_, 0) : value.size();
    return bytes > most_;
  }
  /// Throws if it has grown by more.
  void check(Value before, Value after) const;

 private:
  /// The bytes of a copy. It gives up once they pass `most`.
  static size_t weigh(Value value, size_t most, int depth);

  size_t most_;
};

}  // namespace mapfold
