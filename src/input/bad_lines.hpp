#pragma once

#include <optional>
#include <string_view>

#include "value/json_reader.hpp"

namespace mapfold {

/// Judges a top-level document that starts at `start` and has that fault. If it is one bad line of JSON lines, returns
/// where the line ends. None if the lines after it look like more of it, so that the next document's start is in doubt.
std::optional<size_t> endOfBadLine(std::string_view text, size_t start, const SyntaxError& fault);

}  // namespace mapfold
