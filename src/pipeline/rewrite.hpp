#pragma once

#include "engine/stages/projection.hpp"

namespace mapfold::pipeline {

/// A pipeline that changes one document, as in an update or in `$merge`.
class Rewrite {
 public:
  /// A stage other than `$set`, `$addFields`, `$unset`, `$project`, `$replaceRoot` and `$replaceWith` is a usage error.
  explicit Rewrite(Value stages, const ExprEnvironment& environment = {});

  /// The result lives as long as this, the document and the arena.
  Value apply(Value document, Arena& arena) const;

 private:
  std::vector<Projection> steps_;
};

}  // namespace mapfold::pipeline
