#pragma once

#include "mapfold/skipped.hpp"

namespace mapfold {

/// Takes in the skipped lines of a later part of the input.
inline void addSkipped(Skipped& total, const Skipped& later) {
  total.count += later.count;
  for (const std::string& line : later.first) {
    if (total.first.size() < Skipped::kShown) total.first.push_back(line);
  }
}

}  // namespace mapfold
