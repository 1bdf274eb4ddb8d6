#include "store/side_files.hpp"

#include <fcntl.h>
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

File openSideFile(const fs::path& side, const struct stat& collection) {
  if (FileStamp::of(side)) return File::open(side, O_RDWR | O_NOFOLLOW);
  File file = File::open(side, O_RDWR | O_CREAT | O_EXCL, 0600);
  const bool sameGroup = ::fchown(file.descriptor(), collection.st_uid, collection.st_gid) == 0 ||
                         ::fchown(file.descriptor(), static_cast<uid_t>(-1), collection.st_gid) == 0;
  ::fchmod(file.descriptor(), collection.st_mode & (sameGroup ? 0666 : 0606));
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
