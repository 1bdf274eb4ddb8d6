#pragma once

#include <filesystem>
#include <vector>

#include "engine/exec/runtime.hpp"
#include "input/listing/files.hpp"

/// What readers have to know of the side files that a writer may have left, or may still be using.
namespace mapfold {

/// Whether a file, or the one that it links to, has a journal or ends in an append that was cut short.
bool hasWaitingWrites(const std::filesystem::path& file);

/// Makes the files show every write that has returned, and no half of one. A file is brought up to date in place. If it
/// lies in an archive, has no collection's name or may not be changed by this user, or with `readOnly`, a temporary
/// copy is, and takes its place in the list.
void showAllWrites(std::vector<InputFile>& files, const Runtime& runtime, bool readOnly);

}  // namespace mapfold
