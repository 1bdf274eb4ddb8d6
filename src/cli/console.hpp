#pragma once

#include <string_view>

namespace mapfold::cli {

/// Whoever read standard output has gone, as after `| head`.
struct ClosedPipe {};

/// Unbuffered. Throws `ClosedPipe`, or an error for a full disk.
void writeOut(std::string_view text);

/// Writes lines to standard error, with control characters escaped.
void writeError(std::string_view lines);

}  // namespace mapfold::cli
