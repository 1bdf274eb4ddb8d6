#include "store/side_files.hpp"

#include <fcntl.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <cerrno>

#include "input/bytes/append_mark.hpp"
#include "input/listing/files.hpp"

namespace mapfold {

namespace fs = std::filesystem;

FileStamp::FileStamp(const struct stat& status)
    : inode(status.st_ino),
      size(static_cast<uint64_t>(status.st_size)),
      modified(status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec) {}

std::optional<FileStamp> FileStamp::of(const fs::path& path) {
  struct stat status {};
  if (::stat(path.c_str(), &status) == 0) return FileStamp(status);
  if (errno != ENOENT) throw systemError("examine " + path.string());
  return std::nullopt;
}

void copyPermissions(const File& from, const File& to) {
  constexpr const char* kAccessList = "system.posix_acl_access";
  const struct stat status = from.status();
  const bool sameGroup = ::fchown(to.descriptor(), status.st_uid, status.st_gid) == 0 ||
                         ::fchown(to.descriptor(), static_cast<uid_t>(-1), status.st_gid) == 0;
  std::string list(size_t{64} << 10, '\0');
  if (const ssize_t size = ::fgetxattr(from.descriptor(), kAccessList, list.data(), list.size()); size > 0) {
    ::fsetxattr(to.descriptor(), kAccessList, list.data(), static_cast<size_t>(size), 0);
  } else {
    ::fremovexattr(to.descriptor(), kAccessList);
  }
  const mode_t mode = status.st_mode & (sameGroup ? 0777 : 0707);
  // Some file systems have no modes to set, and then both files show the same one.
  if (::fchmod(to.descriptor(), mode) != 0 && (to.status().st_mode & 0777) != mode)
    throw systemError("keep the permissions of " + from.name());
}

File openSideFile(const fs::path& side, const File& collection) {
  if (FileStamp::of(side)) return File::open(side, O_RDWR | O_NOFOLLOW);
  File file = File::open(side, O_RDWR | O_CREAT | O_EXCL, 0600);
  copyPermissions(collection, file);
  return file;
}

void removeSideFile(const fs::path& side) {
  if (::unlink(side.c_str()) != 0 && errno != ENOENT) throw systemError("remove " + side.string());
}

std::vector<fs::path> metadataPaths(const fs::path& file) {
  const FileName name(file);
  if (name.format() != InputFormat::Bson) return {};
  const fs::path folder = file.parent_path();
  return {folder / (name.collection + ".metadata.json"), folder / (name.collection + ".metadata.json.gz")};
}

void writeAt(const File& file, uint64_t offset, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count =
        TEMP_FAILURE_RETRY(::pwrite(file.descriptor(), bytes.data(), bytes.size(), static_cast<off_t>(offset)));
    if (count < 0) throw systemError("write " + file.name());
    bytes.remove_prefix(static_cast<size_t>(count));
    offset += static_cast<size_t>(count);
  }
}

void truncateTo(const File& file, uint64_t size) {
  if (::ftruncate(file.descriptor(), static_cast<off_t>(size)) != 0) throw systemError("write " + file.name());
}

void appendWhole(const File& file, uint64_t size, std::string_view bytes) {
  try {
    writeAt(file, size, bytes);
  } catch (const Error&) {
    truncateTo(file, size);
    throw;
  }
}

void syncIfPresent(const fs::path& path) {
  const File file(::open(path.c_str(), O_RDONLY | O_CLOEXEC), path);
  if (file.isOpen()) return file.sync();
  if (errno != ENOENT) throw systemError("open " + path.string());
}

std::optional<uint64_t> startOfBrokenAppend(const fs::path& file) {
  const auto stamp = FileStamp::of(file);
  if (!stamp || !mayBeCut(stamp->size)) return std::nullopt;
  const auto mark = AppendMark::read(sideFile(file, AppendMark::kKind), openForReading(file));
  return mark && mark->cuts(stamp->size) ? std::optional(mark->from) : std::nullopt;
}

void cutBrokenAppend(const fs::path& file) {
  if (const auto start = startOfBrokenAppend(file)) truncateTo(File::open(file, O_WRONLY), *start);
}

fs::path successorMark(const fs::path& file) { return sideFile(file, "replaced"); }

bool isReplaced(const fs::path& file) {
  std::error_code unknown;
  return fs::exists(successorMark(file), unknown);
}

}  // namespace mapfold
