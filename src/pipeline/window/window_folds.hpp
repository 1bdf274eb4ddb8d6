#pragma once

#include "pipeline/window/window_bounds.hpp"

namespace mapfold::pipeline {

/// Reduces each row's window. Both must outlive the result.
std::unique_ptr<WindowFunction> foldingWindows(const Reduce& reduce, const WindowBounds& bounds);

}  // namespace mapfold::pipeline
