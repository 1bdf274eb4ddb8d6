#pragma once

#include "input/chunks/chunker.hpp"
#include "input/source.hpp"

namespace mapfold {

/// The documents of files, for `Tables`: CSV is read by the guesses of `settings.table`.
std::unique_ptr<Source> readFiles(InputFiles files, ScanSettings settings);

/// Ends an attempt. `Tables` starts another, so no user sees it.
inline Error wrongGuess() { return Error("a column of CSV has another type than its first rows suggest"); }

}  // namespace mapfold
