#include "input/listing/input_file.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "base/text.hpp"
#include "input/format.hpp"

namespace mapfold {

namespace {

/// Takes it off the name, and gives it in lower case. As in `std::filesystem`, which is slow, a first dot starts none.
std::string takeExtension(std::string_view& name) {
  const size_t dot = name.rfind('.');
  if (dot == 0 || dot == kNone || name == "..") return "";
  return inLowerCase(std::string(std::exchange(name, name.substr(0, dot)).substr(dot)));
}

}  // namespace

FileName::FileName(const std::string& path) {
  static constexpr std::array<std::pair<std::string_view, Compression>, 4> kPackedTars = {
      {{".tgz", Compression::Gzip},
       {".tbz2", Compression::Bzip2},
       {".txz", Compression::Xz},
       {".tzst", Compression::Zstd}}};
  std::string_view rest = std::string_view(path).substr(path.rfind('/') + 1);
  extension = takeExtension(rest);
  for (const Codec& codec : codecs()) {
    if (extension == codec.extension) compression = codec.id;
  }
  if (compression != Compression::None) extension = takeExtension(rest);
  for (const auto& [ending, packing] : kPackedTars) {
    if (extension != ending) continue;
    extension = ".tar";
    compression = packing;
  }
  collection = rest;
}

InputFormat FileName::format() const {
  for (const Format& known : formats()) {
    if (std::ranges::count(known.extensions, extension) != 0) return known.id;
  }
  return InputFormat::Auto;
}

bool FileName::isCollection() const { return format() != InputFormat::Auto && formatOf(format()).isStored; }

bool InputFile::isPipe() const {
  std::error_code unknown;
  return path == "-" || (size == 0 && archive == nullptr && !std::filesystem::is_regular_file(path, unknown));
}

}  // namespace mapfold
