#pragma once

#include "engine/window/window_bounds.hpp"

namespace mapfold {

/// Reduces each row's window.
MakeWindowFunction folding(Reduce reduce, WindowBounds bounds, OwnedValue scope = {});

}  // namespace mapfold
