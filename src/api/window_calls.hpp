#pragma once

#include "engine/window/window_functions.hpp"
#include "query/language/vocabulary.hpp"

namespace mapfold {

/// What the window calls of a `--select` need of a Window node.
struct WindowCalls {
  std::vector<WindowOutput> outputs;
  /// One for each output.
  std::vector<Syntax> inputs;
  bool ranks = false;
};

/// If the shape has any, it is changed to read that node's documents: see `Windowing::kRow`.
WindowCalls takeWindowCalls(Syntax& shape, const Vocabulary& known);

}  // namespace mapfold
