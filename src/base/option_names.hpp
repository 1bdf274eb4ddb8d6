#pragma once

#include <string>
#include <string_view>

namespace mapfold {

/// An option as the caller knows it, for messages: `--skip-bad` on the command line, `ReadOptions::skipBad` in a
/// program.
std::string option(std::string_view flag);
/// With a value: `--records data.rows`, or `ReadOptions::records = "data.rows"`.
std::string option(std::string_view flag, std::string_view value);

/// The command line calls it once, before any job.
void nameOptionsAsFlags();

}  // namespace mapfold
