#pragma once

#include <optional>

#include "input/listing/input_file.hpp"

namespace mapfold {

/// The one file at a path, which may lead into an archive.
std::optional<InputFile> findInputFile(const std::filesystem::path& path, InputFormat format = InputFormat::Auto);

}  // namespace mapfold
