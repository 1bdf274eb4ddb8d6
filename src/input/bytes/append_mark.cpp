#include "input/bytes/append_mark.hpp"

#include <fcntl.h>
#include <isa-l/crc64.h>
#include <unistd.h>

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <string>

#include "base/text.hpp"

namespace mapfold {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t kDiskBlockBytes = 512;

size_t bytesBeforeFirstCut(uint64_t from) { return kDiskBlockBytes - from % kDiskBlockBytes; }

}  // namespace

uint64_t extendChecksum(uint64_t sum, std::string_view bytes) {
  return ::crc64_ecma_refl(sum, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
}

bool mayBeCut(uint64_t size) { return size != 0 && size % kDiskBlockBytes == 0; }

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

AppendMark AppendMark::before(std::string_view bytes, uint64_t inode, uint64_t size, uint64_t series) {
  return {inode, size, size + bytes.size(), series, extendChecksum(0, bytes.substr(0, bytesBeforeFirstCut(size)))};
}

std::optional<AppendMark> AppendMark::read(const fs::path& side, const File& file) {
  constexpr ssize_t kLeastBytes = offsetof(AppendMark, checksum);
  const File marks(::open(side.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC), side);
  AppendMark mark{};
  // A read may overlap the next mark's write, so two must agree.
  for (AppendMark again{};; mark = again) {
    if (!marks.isOpen() || ::pread(marks.descriptor(), &again, sizeof again, 0) < kLeastBytes) return std::nullopt;
    if (std::memcmp(&mark, &again, sizeof mark) == 0) break;
  }
  const struct stat status = file.status();
  if (mark.inode == status.st_ino) return mark;
  if (!mark.cuts(static_cast<uint64_t>(status.st_size))) return std::nullopt;
  std::string start(bytesBeforeFirstCut(mark.from), '\0');
  file.readAt(mark.from, start.data(), start.size());
  return extendChecksum(0, start) == mark.checksum ? std::optional(mark) : std::nullopt;
}

bool AppendMark::cuts(uint64_t size) const { return from < size && size < to && mayBeCut(size); }

uint64_t wholeSize(const File& file, const fs::path& path) {
  for (struct stat status = file.status();;) {
    const auto size = static_cast<uint64_t>(status.st_size);
    if (!mayBeCut(size)) return size;
    std::error_code unknown;
    const auto mark = AppendMark::read(sideFile(fs::canonical(path, unknown), AppendMark::kKind), file);
    status = file.status();
    const auto now = static_cast<uint64_t>(status.st_size);
    if (mark && size < mark->to) return std::min(mark->from, now);
    if (now == size) return size;
  }
}

}  // namespace mapfold
