#pragma once

#include "engine/exec/spool.hpp"
#include "engine/stages/sort_stage.hpp"

namespace mapfold {

/// Replaces the field `key` of each document by its bucket, which depends on the keys of all.
struct Bucketing {
  static constexpr std::string_view kKey = "key";

  /// Takes a bucket's least key, and what its documents get.
  using Add = std::function<void(Value first, Value bucket)>;
  /// Adds the buckets in order. `counts` has `{_id: KEY, value: COUNT}` for each key, in order too.
  std::function<void(uint64_t documents, Spool::Cursor& counts, const Add& add)> cut;
  /// By `_id`, for the check of that order.
  Ordering order;
};

/// The documents wait in a spool while `count` groups them, and keep their order.
std::unique_ptr<Source> bucketStage(const Bucketing& bucketing,
                                    const std::function<std::unique_ptr<Source>(const OpenInput&)>& count,
                                    Opening opening);

}  // namespace mapfold
