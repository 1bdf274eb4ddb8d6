#pragma once

#include <string_view>

#include "input/format.hpp"

namespace mapfold {

/// `Cutter::cut` for JSON. `start` is what is open where the text starts.
Cut cutJson(std::string_view text, const Layout& start, bool skipBad, Guess guess = {});

/// The run of an array's elements that reaches furthest into a block from the middle of a file.
Guess guessElements(std::string_view block);

}  // namespace mapfold
