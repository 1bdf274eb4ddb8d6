#pragma once

#include "engine/window/window_functions.hpp"
#include "query/language/vocabulary.hpp"

namespace mapfold {

/// What window calls need of one Window node.
struct WindowCalls {
  std::vector<WindowOutput> outputs;
  /// One for each output.
  std::vector<Syntax> inputs;
  bool ranks = false;
};

bool hasWindowCall(const Syntax& syntax);

/// Gives a node's calls for each depth to which they nest, the innermost first, and changes the shape to read the last
/// node's documents. `ofResults`: a bare reducer reads `value`.
std::vector<WindowCalls> takeWindowCalls(Syntax& shape, const Vocabulary& known, bool ofResults);

/// Changes an expression to read the documents that have passed so many of those nodes. See `Windowing::kRow`.
void readAfterWindows(Syntax& expression, size_t nodes);

}  // namespace mapfold
