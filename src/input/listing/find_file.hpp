#pragma once

#include <optional>

#include "input/listing/archive.hpp"

namespace mapfold {

/// The one file at a path, which may lead into an archive.
std::optional<InputFile> findInputFile(const std::filesystem::path& path, InputFormat format = InputFormat::Auto);
/// The same, if it is known to be a file of this size.
InputFile inputFileAt(const std::string& path, InputFormat format, uint64_t size);
/// The same, if the path is known to lead to that place.
std::optional<InputFile> findInputFile(const std::string& path, InputFormat format, ArchivePlace place);

}  // namespace mapfold
