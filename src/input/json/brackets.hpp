#pragma once

#include <cstddef>
#include <string_view>

#include "base/instruction_set.hpp"

namespace mapfold {

struct BracketScan {
  /// Just after the last container that closed at the starting depth. Zero if there was none.
  size_t lastEnd = 0;
  /// The text ran out while it still looked like plain JSON.
  bool ranOut = false;
};

/// Follows brackets and strings at vector speed, with no validation. `text` starts between two values. The scan ends at
/// a bracket that closes an outer container, and before shell syntax or a broken string, which it cannot follow.
/// With `one`, it also ends at the first container's end.
BracketScan scanBrackets(std::string_view text, bool one, InstructionSet set = bestInstructionSet());

}  // namespace mapfold
