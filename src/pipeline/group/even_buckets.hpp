#pragma once

#include <optional>

#include "engine/stages/bucket_stage.hpp"

namespace mapfold::pipeline {

/// A series of preferred numbers, such as "R5", for the boundaries of buckets.
class Granularity {
 public:
  /// An unknown name is a usage error.
  explicit Granularity(std::string_view name);

  /// The nearest of the series that is above the number, or below it. Zero and infinity stay as they are.
  OwnedValue beyond(Value number, bool upwards) const;

 private:
  OwnedValue at(int64_t index, Value like) const;

  /// The numbers of one decade. None for the powers of two.
  std::vector<int> series_;
};

/// A `Bucketing::cut` into at most `count` buckets of about one size. Each is `{min, max}`.
void cutEvenly(int64_t count, const std::optional<Granularity>& granularity, uint64_t documents, Spool::Cursor& counts,
               const Bucketing::Add& add);

}  // namespace mapfold::pipeline
