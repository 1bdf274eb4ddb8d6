#include "input/listing/find_file.hpp"

#include <sys/stat.h>
#include <cerrno>

#include "base/file.hpp"
#include "input/listing/archive.hpp"

namespace mapfold {

std::optional<InputFile> findInputFile(const std::filesystem::path& path, InputFormat format) {
  const bool standardInput = path == "-";
  const FileName name(standardInput ? "stdin" : path);
  if (format == InputFormat::Auto) format = name.format() != InputFormat::Auto ? name.format() : InputFormat::Json;
  InputFile file{path, standardInput ? "stdin" : path.string(), name.collection, format};
  if (struct stat status{}; (standardInput ? ::fstat(0, &status) : ::stat(path.c_str(), &status)) == 0) {
    file.size = S_ISREG(status.st_mode) ? static_cast<uint64_t>(status.st_size) : 0;
    return file;
  }
  if (errno == ENOENT || errno == ENAMETOOLONG) return std::nullopt;
  if (errno != ENOTDIR) throw systemError("open " + path.string());
  auto place = placeInArchive(path);
  if (!place || !place->archive->members.contains(place->inner)) return std::nullopt;
  file.size = place->archive->members.at(place->inner).size;
  file.archive = std::move(place->archive);
  file.member = std::move(place->inner);
  return file;
}

}  // namespace mapfold
