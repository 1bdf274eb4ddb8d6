#pragma once

#include <optional>

#include "pipeline/environment.hpp"
#include "pipeline/target.hpp"

namespace mapfold::pipeline {

/// A pipeline as a plan, with all that its nodes refer to. It is destroyed after the plan, on the thread that made it.
class Aggregation {
 public:
  /// Adds the nodes to the plan. Anything malformed is a usage error. JavaScript may lower the runtime's threads.
  Aggregation(Value stages, Terms terms, Runtime& runtime, Plan& plan);

  /// Its `$out` or `$merge`, if any.
  const std::optional<Target>& target() const { return target_; }

 private:
  const OwnedValue stages_;
  Environment environment_;
  std::optional<Target> target_;
};

}  // namespace mapfold::pipeline
