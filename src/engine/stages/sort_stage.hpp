#pragma once

#include "engine/exec/plan_run.hpp"

namespace mapfold {

class SortOrder;

/// What documents are sorted by. Ties keep input order.
struct Ordering {
  struct Part {
    bool descending = false;
    /// If not empty, text that is all numbers or all times is refused where their order as such gives another answer.
    /// It names the part then.
    std::string checkedAs{};
    /// If not empty, the error for documents none of which has a value here.
    std::string ifNowhere{};
  };

  /// `checkedBy` is the option that `Part::checkedAs` starts with, if there is to be that check.
  static Ordering of(const SortOrder& order, const std::string& checkedBy = "");

  std::vector<Part> parts;
  PathSet paths = PathSet::all();
  /// Gives the document's value for each part. The stage adds the place to what it throws.
  std::function<void(Value document, Value* values)> pick;
};

/// If `limit` is not zero, no more documents will be read from it, so it keeps only those that may be among them.
std::unique_ptr<Source> sortStage(const Ordering& ordering, uint64_t limit, Opening opening);

}  // namespace mapfold
