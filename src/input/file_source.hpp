#pragma once

#include "input/chunks/chunker.hpp"
#include "input/source.hpp"

namespace mapfold {

/// The documents of files in any format.
std::unique_ptr<Source> openFiles(std::vector<InputFile> files, ScanSettings settings);

}  // namespace mapfold
