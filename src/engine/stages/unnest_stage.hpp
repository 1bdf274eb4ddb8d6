#pragma once

#include "engine/exec/plan_run.hpp"

namespace mapfold {

/// Makes a document for each element of an array, as `$unwind` does.
struct Unnesting {
  Path path;
  /// Where the element's index goes, if anywhere.
  Path index;
  bool keepsEmpty;
};

std::unique_ptr<Source> unnestStage(const Unnesting& unnesting, Opening opening);

}  // namespace mapfold
