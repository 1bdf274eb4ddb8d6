#pragma once

#include <string>
#include <vector>

#include "base/bytes.hpp"
#include "mapfold/value.hpp"
#include "value/path.hpp"

namespace mapfold {

/// A compiled MongoDB sort specification. It is immutable, so workers share it.
class SortOrder {
 public:
  /// Null and `{}` mean no order. A malformed specification is a usage error.
  explicit SortOrder(Value specification);

  bool empty() const { return parts_.empty(); }
  /// Appends bytes that order documents as MongoDB does. No document's bytes are the start of another's.
  /// Throws where MongoDB refuses to sort; the caller adds the place.
  void appendKey(Value document, Buffer& out) const;

 private:
  struct Part {
    std::string text;
    std::vector<PathStep> path;
    bool descending = false;
  };
  class ArrayWalk;

  std::vector<Part> parts_;
};

}  // namespace mapfold
