#pragma once

#include <optional>

#include "engine/window/window_functions.hpp"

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

/// Parts the rows into at most `count` buckets of about one size, by their order. Each gets `{min, max}`.
MakeWindowFunction evenBuckets(int64_t count, std::optional<Granularity> granularity);

}  // namespace mapfold::pipeline
