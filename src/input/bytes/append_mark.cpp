#include "input/bytes/append_mark.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <string>

#include "base/text.hpp"

namespace mapfold {
namespace {

namespace fs = std::filesystem;

/// A write pauses or stops only at the end of a page or of a disk's block.
bool mayBeCut(uint64_t size) { return size != 0 && size % 512 == 0; }

}  // namespace

fs::path sideFile(const fs::path& file, std::string_view kind) {
  constexpr size_t kLongestName = 220;
  std::string name = file.filename();
  if (name.size() > kLongestName) {
    uint64_t hash = 0;
    for (const char c : name) hash = (hash ^ static_cast<uint8_t>(c)) * 0x100000001b3;
    name = concat(name.substr(0, kLongestName), hash);
  }
  return file.parent_path() / concat('.', name, '.', kind);
}

std::optional<AppendMark> AppendMark::read(const fs::path& side, const struct stat& file) {
  const File marks(::open(side.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC), side);
  AppendMark mark{};
  // A read may overlap the next mark's write, so two must agree.
  for (AppendMark again{};; mark = again) {
    if (!marks.isOpen() || ::pread(marks.descriptor(), &again, sizeof again, 0) != sizeof again) return std::nullopt;
    if (std::memcmp(&mark, &again, sizeof mark) == 0) break;
  }
  return mark.inode == file.st_ino ? std::optional(mark) : std::nullopt;
}

bool AppendMark::cuts(uint64_t size) const { return from < size && size < to && mayBeCut(size); }

uint64_t wholeSize(const File& file, const fs::path& path) {
  for (struct stat status = file.status();;) {
    const auto size = static_cast<uint64_t>(status.st_size);
    if (!mayBeCut(size)) return size;
    std::error_code unknown;
    const auto mark = AppendMark::read(sideFile(fs::canonical(path, unknown), AppendMark::kKind), status);
    status = file.status();
    const auto now = static_cast<uint64_t>(status.st_size);
    if (mark && size < mark->to) return std::min(mark->from, now);
    if (now == size) return size;
  }
}

}  // namespace mapfold
