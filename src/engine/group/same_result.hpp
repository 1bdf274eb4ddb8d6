#pragma once

#include "mapfold/value.hpp"

namespace mapfold {

/// Whether a reducer gave the same result twice, but for what a correct one may change: the order of fields and
/// elements, the separators and order within a text, null for missing, a fresh ObjectId or time, and the rounding of
/// doubles.
bool saysTheSame(Value first, Value second);

}  // namespace mapfold
