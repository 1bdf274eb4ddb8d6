#include "input/listing/files.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "base/file.hpp"
#include "base/option_names.hpp"
#include "base/text.hpp"
#include "input/format.hpp"
#include "input/listing/archive.hpp"
#include "input/listing/folder_rules.hpp"

namespace mapfold {
namespace {

namespace fs = std::filesystem;

std::string lowerExtension(const fs::path& path) {
  std::string extension = path.extension();
  for (char& c : extension) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c | 0x20) : c;
  return extension;
}

}  // namespace

FileName::FileName(const fs::path& path) {
  static constexpr std::array<std::pair<std::string_view, Compression>, 4> kPackedTars = {
      {{".tgz", Compression::Gzip},
       {".tbz2", Compression::Bzip2},
       {".txz", Compression::Xz},
       {".tzst", Compression::Zstd}}};
  fs::path rest = path.filename();
  extension = lowerExtension(rest);
  for (const Codec& codec : codecs()) {
    if (extension == codec.extension) compression = codec.id;
  }
  if (compression != Compression::None) {
    rest = rest.stem();
    extension = lowerExtension(rest);
  }
  for (const auto& [ending, packing] : kPackedTars) {
    if (extension != ending) continue;
    extension = ".tar";
    compression = packing;
  }
  collection = rest.stem();
}

InputFormat FileName::format() const {
  for (const Format& known : formats()) {
    if (std::ranges::count(known.extensions, extension) != 0) return known.id;
  }
  return InputFormat::Auto;
}

bool FileName::isCollection() const { return format() != InputFormat::Auto && formatOf(format()).isStored; }

std::optional<InputFile> findInputFile(const fs::path& path, InputFormat format) {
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

std::vector<InputFile> listInputFiles(std::span<const fs::path> paths, InputFormat format,
                                      const std::function<void(std::string_view)>& note) {
  InputList list(format);
  for (const fs::path& path : paths) list.add(path);
  if (const std::string leftOut = list.describeLeftOut(); note && !leftOut.empty()) note(leftOut);
  return std::move(list).files();
}

fs::path inputFolderAround(std::span<const InputFile> inputs, const fs::path& folder) {
  std::error_code unknown;
  const fs::path target = fs::weakly_canonical(fs::absolute(folder), unknown);
  const fs::path* checked = nullptr;
  for (const InputFile& input : inputs) {
    if (input.folder.empty() || (checked != nullptr && *checked == input.folder)) continue;
    checked = &input.folder;
    const fs::path inside = target.lexically_relative(fs::canonical(input.folder, unknown));
    const auto leadsAway = [](const fs::path& step) { return step != "." && !step.empty() && !isEnteredFolder(step); };
    if (!inside.empty() && std::none_of(inside.begin(), inside.end(), leadsAway)) return input.folder;
  }
  return {};
}

void refuseOutputAmongInputs(std::span<const InputFile> inputs, const fs::path& database, const std::string& name) {
  const fs::path folder = inputFolderAround(inputs, database);
  if (folder.empty()) return;
  throw Error::usage(
      concat("to store ", printable(name), " would write into the folder ", folder.string(),
             ", which this job reads, so that its next run would count the results too: choose another folder with ",
             option("--db"), ", or name the input files"));
}

}  // namespace mapfold
