#pragma once

#include <functional>
#include <optional>
#include <span>

#include "input/listing/input_file.hpp"

namespace mapfold {

/// Replaces each folder or archive by the data files in and below it. `note` hears of the others. A path that does not
/// exist is an error.
std::vector<InputFile> listInputFiles(std::span<const std::filesystem::path> paths, InputFormat format,
                                      const std::function<void(std::string_view)>& note);

/// The folder among the inputs whose listing would have a file that is put into `folder`. Empty if there is none.
std::filesystem::path inputFolderAround(std::span<const InputFile> inputs, const std::filesystem::path& folder);

/// Refuses to store the collection `name` in `database`, if the next run over the same inputs would read it as data.
void refuseOutputAmongInputs(std::span<const InputFile> inputs, const std::filesystem::path& database,
                             const std::string& name);

}  // namespace mapfold
