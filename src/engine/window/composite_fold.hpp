#pragma once

#include "engine/window/window_bounds.hpp"

namespace mapfold {

/// As `folding`, but also for a reducer that is made of others. The input of one with members is an array of theirs,
/// and that of a pivot `[name, input]`. Those are reduced anew for each window.
MakeWindowFunction foldingAny(const Reduce& reduce, const WindowBounds& bounds, const OwnedValue& scope);

/// Its `WindowOutput::looksBack`.
std::optional<size_t> foldLooksBack(const Reduce& reduce, const WindowBounds& bounds);

}  // namespace mapfold
