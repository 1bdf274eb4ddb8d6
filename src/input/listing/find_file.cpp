#include "input/listing/find_file.hpp"

#include <sys/stat.h>
#include <cerrno>

#include "base/file.hpp"

namespace mapfold {

InputFile inputFileAt(const std::string& path, InputFormat format, uint64_t size) {
  const std::string shown = path == "-" ? "stdin" : path;
  const FileName name(shown);
  if (format == InputFormat::Auto) format = name.format() != InputFormat::Auto ? name.format() : InputFormat::Json;
  return {path, shown, name.collection, format, size};
}

std::optional<InputFile> findInputFile(const std::filesystem::path& path, InputFormat format) {
  if (struct stat status{}; (path == "-" ? ::fstat(0, &status) : ::stat(path.c_str(), &status)) == 0)
    return inputFileAt(path, format, S_ISREG(status.st_mode) ? static_cast<uint64_t>(status.st_size) : 0);
  if (errno == ENOENT || errno == ENAMETOOLONG) return std::nullopt;
  if (errno != ENOTDIR) throw systemError("open " + path.string());
  auto place = placeInArchive(path);
  return place ? findInputFile(path, format, *std::move(place)) : std::nullopt;
}

std::optional<InputFile> findInputFile(const std::string& path, InputFormat format, ArchivePlace place) {
  const auto member = place.archive->members.find(place.inner);
  if (member == place.archive->members.end()) return std::nullopt;
  InputFile file = inputFileAt(path, format, member->second.size);
  file.archive = std::move(place.archive);
  file.member = std::move(place.inner);
  return file;
}

}  // namespace mapfold
