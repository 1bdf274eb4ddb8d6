#include "input/listing/input_file.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "input/format.hpp"

namespace mapfold {

namespace {

namespace fs = std::filesystem;

std::string lowerExtension(const fs::path& path) { return inLowerCase(path.extension()); }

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

bool InputFile::isPipe() const {
  std::error_code unknown;
  return path == "-" || (size == 0 && archive == nullptr && !std::filesystem::is_regular_file(path, unknown));
}

}  // namespace mapfold
