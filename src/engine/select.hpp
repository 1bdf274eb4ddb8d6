#pragma once

#include <functional>

#include "engine/output.hpp"
#include "input/source.hpp"
#include "query/filter.hpp"

namespace mapfold {

struct Selection {
  Filter filter{Value()};
  /// Appends bytes that order the documents, as `SortOrder::appendKey` does. Empty, and ties: input order.
  std::function<void(Value document, Buffer& key)> order{};
  /// Zero: none.
  uint64_t limit = 0;
};

struct Selected {
  uint64_t documents = 0;
  Skipped skipped;
};

/// Filters, sorts and limits. A limit with no order stops reading early.
Selected select(const Runtime& runtime, Source& source, const Selection& selection, const Output& output);

}  // namespace mapfold
