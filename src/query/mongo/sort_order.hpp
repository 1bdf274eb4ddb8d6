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
  struct Part {
    std::string text;
    Path path;
    bool descending = false;
  };

  /// Null and `{}` mean no order. A malformed specification is a usage error.
  explicit SortOrder(Value specification);

  bool empty() const { return parts_.empty(); }
  const std::vector<Part>& parts() const { return parts_; }

  /// Gives the value that MongoDB sorts the document by, for each part. Throws where it refuses to sort.
  void pick(Value document, Value* values) const;
  /// Those values as bytes that order documents. Returns the first.
  Value appendKey(Value document, Buffer& out) const;

 private:
  class ArrayWalk;

  std::vector<Part> parts_;
};

}  // namespace mapfold
