#pragma once

#include "pipeline/part.hpp"

namespace mapfold::pipeline {

/// The paths that the strict checks look for at each point: before each part, and after the last.
struct Checks {
  /// `later` has the paths that are expected of the last part's documents. Tracing tells lookups what to check.
  Checks(std::span<const Part> parts, std::vector<PathDemand> later = {});
  /// No checks.
  explicit Checks(size_t parts) : points(parts + 1) {}

  /// For a pipeline that goes on from another, which then checks these.
  std::vector<PathDemand> takeFirst() { return std::exchange(points[0], {}); }

  std::vector<std::vector<PathDemand>> points;
};

/// Those of the setting.
Checks checksOf(std::span<const Part> parts, const Setting& setting, std::vector<PathDemand> later = {});

/// Moves a filter before a sort, and a limit as far forward as it can go, where a sort makes it a top-N.
std::vector<Part> optimized(std::vector<Part> parts);

Plan planOf(std::span<const Part> parts, const Checks& checks, Shared& shared);

/// The most stages that hold documents at one time.
size_t holdersOf(std::span<const Part> parts);

}  // namespace mapfold::pipeline
