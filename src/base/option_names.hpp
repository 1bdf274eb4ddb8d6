#pragma once

#include <string>
#include <string_view>

namespace mapfold {

/// An option as the caller knows it, for messages: `--skip-bad` on the command line, `skip_bad` in Python,
/// `ReadOptions::skipBad` in C++.
std::string option(std::string_view flag);
/// With a value: `--records data.rows`, or `ReadOptions::records = "data.rows"`.
std::string option(std::string_view flag, std::string_view value);

/// As a literal of Python.
std::string pythonText(std::string_view text);

/// The command line calls it once, before any job.
void nameOptionsAsFlags();
/// And the Python module this.
void nameOptionsAsKeywords();

}  // namespace mapfold
