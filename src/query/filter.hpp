#pragma once

#include <memory>

#include "base/arena.hpp"
#include "mapfold/document.hpp"

namespace mapfold {

/// A compiled MongoDB filter. It is immutable, so workers share it.
class Filter {
 public:
  class Node;

  /// Copies what it needs of `query`. Null and `{}` match everything. A malformed query is a usage error.
  explicit Filter(Value query);

  bool matchesAll() const { return root_ == nullptr; }
  /// May allocate in `scratch`, which the caller resets. Throws when `$expr` fails; the caller adds the place.
  bool matches(const Document& document, Arena& scratch) const;

 private:
  std::shared_ptr<const Node> root_;
};

}  // namespace mapfold
