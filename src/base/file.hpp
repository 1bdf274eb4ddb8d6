#pragma once

#include <sys/stat.h>

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <utility>

#include "mapfold/error.hpp"

namespace mapfold {

/// "cannot ACTION: " and the text of `errno`.
Error systemError(const std::string& action);

/// An open file. Every failure throws an error that names it.
class File {
 public:
  File() = default;
  /// Takes over `descriptor`.
  File(int descriptor, std::string name) : descriptor_(descriptor), name_(std::move(name)) {}
  File(File&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)), name_(std::move(other.name_)) {}
  File& operator=(File other) noexcept {
    std::swap(descriptor_, other.descriptor_);
    name_.swap(other.name_);
    return *this;
  }
  ~File();

  static File open(const std::filesystem::path& path, int flags, mode_t mode = 0666);
  /// Private, and with no name, so it vanishes however the process ends.
  static File temporary(const std::filesystem::path& folder);

  bool isOpen() const { return descriptor_ >= 0; }
  int descriptor() const { return descriptor_; }
  const std::string& name() const { return name_; }
  struct stat status() const;

  /// What one read gives. Zero at the end.
  size_t read(char* to, size_t size) const;
  /// Returns when `read` would not block. `whileWaiting` may be null; it runs now and then, and may throw.
  void awaitInput(const std::function<void()>& whileWaiting) const;
  size_t readSomeAt(uint64_t offset, char* to, size_t size) const;
  /// Exactly `size` bytes.
  void readAt(uint64_t offset, char* to, size_t size) const;
  void write(std::string_view bytes) const;
  void sync() const;
  /// As `sync`, but some network file systems cannot sync a folder, which is no failure.
  void syncFolder() const;
  /// After a rename, a failure must not be reported: the change has been made, and a retry would make it twice.
  void syncAfterChange() const noexcept;

  /// For a reader that met the end too soon.
  Error shrank() const { return Error(name_ + ": the file shrank while it was read: run the job again, or on a copy"); }
  Error rewritten() const {
    return Error(name_ + ": the file was changed while it was read: run the job again, or on a copy");
  }

 private:
  int descriptor_ = -1;
  std::string name_;
};

/// The same file, with the same size and time of its last write.
bool sameVersion(const struct stat& left, const struct stat& right);

/// Makes the folder, and those above it, for this user alone if they do not exist. False if others can write to it.
/// `purpose` follows its name in an error.
bool makePrivateFolder(const std::filesystem::path& folder, std::string_view purpose);

/// All of a small file or pipe. "-" is standard input.
std::string readWholeFile(const std::filesystem::path& path);
/// A FIFO with no writer opens at once, so call `awaitInput` before a read.
File openForReading(const std::filesystem::path& path);

}  // namespace mapfold
