#include "base/file.hpp"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <system_error>

#include "base/interrupt.hpp"
#include "base/option_names.hpp"
#include "base/text.hpp"

namespace mapfold {

Error systemError(const std::string& action) {
  return Error(concat("cannot ", action, ": ", std::generic_category().message(errno)));
}

File::~File() {
  if (isOpen()) ::close(descriptor_);
}

File File::open(const std::filesystem::path& path, int flags, mode_t mode) {
  const int descriptor = ::open(path.c_str(), flags | O_CLOEXEC, mode);
  if (descriptor < 0) throw systemError("open " + path.string());
  return {descriptor, path.string()};
}

File File::temporary(const std::filesystem::path& folder) {
  const std::string name = concat("a temporary file in ", folder.string(), " (see ", option("Execution::tempDir"), ')');
  int descriptor = ::open(folder.c_str(), O_TMPFILE | O_RDWR | O_EXCL | O_CLOEXEC, 0600);
  if (descriptor < 0 && errno == EOPNOTSUPP) {  // NFS
    std::string path = folder / "mapfold-XXXXXX";
    descriptor = ::mkostemp(path.data(), O_CLOEXEC);
    if (descriptor >= 0) ::unlink(path.c_str());
  }
  if (descriptor < 0) throw systemError("create " + name);
  return {descriptor, name};
}

struct stat File::status() const {
  struct stat status {};
  if (::fstat(descriptor_, &status) != 0) throw systemError("examine " + name_);
  return status;
}

size_t File::read(char* to, size_t size) const {
  const ssize_t count = TEMP_FAILURE_RETRY(::read(descriptor_, to, size));
  if (count < 0) throw systemError("read " + name_);
  return static_cast<size_t>(count);
}

void File::awaitInput(const std::function<void()>& whileWaiting) const {
  constexpr int kPatienceMillis = 50;
  for (pollfd wanted{descriptor_, POLLIN, 0};;) {
    checkNotAbandoned();
    if (::poll(&wanted, 1, kPatienceMillis) > 0) return;
    if (whileWaiting) whileWaiting();
  }
}

size_t File::readSomeAt(uint64_t offset, char* to, size_t size) const {
  const ssize_t count = TEMP_FAILURE_RETRY(::pread(descriptor_, to, size, static_cast<off_t>(offset)));
  if (count < 0) throw systemError("read " + name_);
  return static_cast<size_t>(count);
}

void File::readAt(uint64_t offset, char* to, size_t size) const {
  for (size_t done = 0; done < size;) {
    const size_t count = readSomeAt(offset + done, to + done, size - done);
    if (count == 0) throw shrank();
    done += count;
  }
}

void File::write(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(::write(descriptor_, bytes.data(), bytes.size()));
    if (count < 0) throw systemError("write " + name_);
    bytes.remove_prefix(static_cast<size_t>(count));
  }
}

void File::sync() const {
  if (::fsync(descriptor_) != 0) throw systemError("sync " + name_);
}

void File::syncFolder() const {
  if (::fsync(descriptor_) != 0 && errno != EINVAL && errno != ENOTSUP) throw systemError("sync " + name_);
}

void File::syncAfterChange() const noexcept { ::fsync(descriptor_); }

bool sameVersion(const struct stat& left, const struct stat& right) {
  return left.st_dev == right.st_dev && left.st_ino == right.st_ino && left.st_size == right.st_size &&
         left.st_mtim.tv_sec == right.st_mtim.tv_sec && left.st_mtim.tv_nsec == right.st_mtim.tv_nsec;
}

bool makePrivateFolder(const std::filesystem::path& folder, std::string_view purpose) {
  std::filesystem::path above;
  for (const std::filesystem::path& step : folder) {
    std::error_code absent;
    if (!std::filesystem::exists(above /= step, absent) && ::mkdir(above.c_str(), 0700) != 0 && errno != EEXIST)
      throw systemError(concat("create ", above.string(), purpose));
  }
  const struct stat status = File::open(folder, O_RDONLY | O_DIRECTORY).status();
  return status.st_uid == ::geteuid() && (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

File openForReading(const std::filesystem::path& path) {
  if (path != "-") {
    File file = File::open(path, O_RDONLY | O_NONBLOCK);
    ::fcntl(file.descriptor(), F_SETFL, 0);
    return file;
  }
  const int descriptor = ::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
  if (descriptor < 0) throw systemError("read standard input");
  return {descriptor, "stdin"};
}

std::string readWholeFile(const std::filesystem::path& path) {
  const File file = openForReading(path);
  std::string content;
  std::array<char, 16 << 10> block{};
  for (size_t count = 1; count != 0; content.append(block.data(), count)) {
    file.awaitInput({});
    count = file.read(block.data(), block.size());
  }
  return content;
}

}  // namespace mapfold
