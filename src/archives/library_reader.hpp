#pragma once

#include <exception>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "input/bytes/archive_library.hpp"

struct archive;

namespace mapfold {

/// One pass of libarchive over a zip or tar file, or over one compressed stream, which is then its only entry.
class LibraryReader final : public EntryReader {
 public:
  /// `what` starts the messages: "in.zip: the zip archive".
  static std::unique_ptr<LibraryReader> ofZip(std::shared_ptr<const SteadyFile> file, std::string what);
  /// One of `file` and `bytes` is null.
  static std::unique_ptr<LibraryReader> ofTar(std::shared_ptr<const SteadyFile> file, std::unique_ptr<ByteStream> bytes,
                                              std::string what);
  /// `filter` is one of libarchive's codes.
  static std::unique_ptr<LibraryReader> ofCompressed(std::unique_ptr<ByteStream> bytes, int filter, std::string what);

  LibraryReader(std::shared_ptr<const SteadyFile> file, std::unique_ptr<ByteStream> bytes, std::string what);
  ~LibraryReader() override;

  std::optional<Entry> nextEntry() override;
  /// The content of the current entry.
  size_t read(char* to, size_t size) override;

 private:
  void open();
  int64_t fetch(const void** block) noexcept;
  int64_t seek(int64_t offset, int whence) noexcept;
  [[noreturn]] void fail() const;

  /// The input is one of these two. A file lets the library seek.
  std::shared_ptr<const SteadyFile> file_;
  std::unique_ptr<ByteStream> bytes_;
  std::string what_;
  uint64_t position_ = 0;
  uint64_t end_ = file_ != nullptr ? file_->sizeAtOpen() : 0;
  bool sought_ = true;
  bool isOneStream_ = false;
  std::vector<char> block_;
  /// What a callback could not throw through the library.
  std::exception_ptr failure_;
  std::unique_ptr<archive, int (*)(archive*)> handle_;
};

}  // namespace mapfold
