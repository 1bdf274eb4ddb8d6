#pragma once

#include <functional>
#include <memory>

#include "base/file.hpp"
#include "input/bytes/byte_stream.hpp"

namespace mapfold {

/// An input file that may grow while it is read, but must not change otherwise. Any thread may read it.
class SteadyFile {
 public:
  /// "-" is standard input.
  explicit SteadyFile(const std::filesystem::path& path) : SteadyFile(openForReading(path), path) {}
  /// For a file that has or had this path.
  SteadyFile(File file, const std::filesystem::path& path);

  const File& file() const { return file_; }
  bool isRegular() const { return S_ISREG(atOpen_.st_mode); }
  /// Less an insert that was under way.
  uint64_t sizeAtOpen() const { return size_; }

  void readAt(uint64_t offset, char* to, size_t size) const;
  /// Call it after any other read. Throws if what was read may be of another content than the file had when opened.
  void check() const;

 private:
  size_t fingerprint() const;

  File file_;
  struct stat atOpen_;
  uint64_t size_;
  size_t fingerprint_;
};

/// Reads a file or pipe from where it stands.
class FileStream final : public ByteStream {
 public:
  /// For a reader that has no `Interrupt`: it gives up when a signal is ending the process.
  explicit FileStream(std::shared_ptr<const SteadyFile> file) : file_(std::move(file)), polls_(true) {}
  /// `whileWaiting` runs now and then while a pipe is silent, and may throw. A regular file can be read even after a
  /// signal, as a writer must that puts its journal away.
  FileStream(std::shared_ptr<const SteadyFile> file, std::function<void()> whileWaiting)
      : file_(std::move(file)), whileWaiting_(std::move(whileWaiting)), polls_(!file_->isRegular()) {}

  size_t read(char* to, size_t size) override;

 private:
  std::shared_ptr<const SteadyFile> file_;
  std::function<void()> whileWaiting_;
  bool polls_;
};

}  // namespace mapfold
