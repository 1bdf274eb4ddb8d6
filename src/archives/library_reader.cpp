#include "archives/library_reader.hpp"

#include <algorithm>
#include <clocale>
#include <cstdio>
#include <utility>

#include "archives/on_demand.hpp"
#include "base/interrupt.hpp"
#include "base/text.hpp"

namespace mapfold {

LibraryReader::LibraryReader(std::shared_ptr<const SteadyFile> file, std::unique_ptr<ByteStream> bytes,
                             std::string what)
    : file_(std::move(file)),
      bytes_(std::move(bytes)),
      what_(std::move(what)),
      block_(64 << 10),
      handle_(archive_read_new(), archive_read_free) {
  if (handle_ == nullptr) throw std::bad_alloc();
}

LibraryReader::~LibraryReader() = default;

namespace {

/// Of the record that ends a zip file, before its comment.
constexpr size_t kRecordBytes = 22;

/// Where a zip file's comment starts. It may have 64 KiB, and the library looks for the directory in only the last 16.
uint64_t sizeWithoutComment(const SteadyFile& zip) {
  constexpr std::string_view kLastRecord = "PK\5\6";
  std::string tail(std::min<uint64_t>(zip.sizeAtOpen(), kRecordBytes + UINT16_MAX), '\0');
  zip.readAt(zip.sizeAtOpen() - tail.size(), tail.data(), tail.size());
  for (size_t at = 0; (at = tail.find(kLastRecord, at)) != kNone && at + kRecordBytes <= tail.size(); ++at) {
    const auto comment = loadBytes<uint16_t>(tail.data() + at + kRecordBytes - sizeof(uint16_t));
    if (at + kRecordBytes + comment == tail.size()) return zip.sizeAtOpen() - comment;
  }
  return zip.sizeAtOpen();
}

/// The directory counts its places from further in, and the file starts with a member that it therefore lacks. The
/// library would pass over that start, as it does over a program that unpacks the rest.
bool followsAnotherZip(const SteadyFile& zip, uint64_t end) {
  constexpr size_t kLocatorBytes = 20;  // which stands before the record if that has no room for the places
  std::string start(4, '\0');
  std::string last(kLocatorBytes + kRecordBytes, '\0');
  if (end < last.size()) return false;
  zip.readAt(0, start.data(), start.size());
  zip.readAt(end - last.size(), last.data(), last.size());
  const std::string_view record = std::string_view(last).substr(kLocatorBytes);
  if (start != "PK\3\4" || last.starts_with("PK\6\7") || !record.starts_with("PK\5\6")) return false;
  const uint64_t directoryEnd = uint64_t{loadBytes<uint32_t>(&record[12])} + loadBytes<uint32_t>(&record[16]);
  return directoryEnd + kRecordBytes < end;
}

}  // namespace

std::unique_ptr<LibraryReader> LibraryReader::ofZip(std::shared_ptr<const SteadyFile> file, std::string what) {
  auto reader = std::make_unique<LibraryReader>(std::move(file), nullptr, std::move(what));
  // By the directory at its end, so that a file that was cut between two members is noticed.
  archive_read_support_format_zip_seekable(reader->handle_.get());
  reader->end_ = sizeWithoutComment(*reader->file_);
  if (followsAnotherZip(*reader->file_, reader->end_))
    throw Error(reader->what_ + " is several zip files joined into one, as by cat: give them as they were");
  reader->open();
  return reader;
}

std::unique_ptr<LibraryReader> LibraryReader::ofTar(std::shared_ptr<const SteadyFile> file,
                                                    std::unique_ptr<ByteStream> bytes, std::string what) {
  auto reader = std::make_unique<LibraryReader>(std::move(file), std::move(bytes), std::move(what));
  archive_read_support_format_tar(reader->handle_.get());
  archive_read_set_format_option(reader->handle_.get(), "tar", "read_concatenated_archives", "1");
  reader->open();
  return reader;
}

std::unique_ptr<LibraryReader> LibraryReader::ofCompressed(std::unique_ptr<ByteStream> bytes, int filter,
                                                           std::string what) {
  auto reader = std::make_unique<LibraryReader>(nullptr, std::move(bytes), std::move(what));
  archive* handle = reader->handle_.get();
  reader->isOneStream_ = true;
  // A warning would mean that the library runs a program for it.
  if (archive_read_support_filter_by_code(handle, filter) != ARCHIVE_OK) reader->fail();
  archive_read_support_format_raw(handle);
  archive_read_support_format_empty(handle);
  reader->open();
  if (archive_filter_code(handle, 0) != filter) throw Error(concat(reader->what_, ' ', kCutShort));
  reader->nextEntry();
  return reader;
}

void LibraryReader::open() {
  archive* handle = handle_.get();
  archive_read_set_callback_data(handle, this);
  archive_read_set_read_callback(handle, [](archive*, void* self, const void** block) -> la_ssize_t {
    return static_cast<LibraryReader*>(self)->fetch(block);
  });
  if (file_ != nullptr) {
    archive_read_set_seek_callback(handle, [](archive*, void* self, la_int64_t offset, int whence) -> la_int64_t {
      return static_cast<LibraryReader*>(self)->seek(offset, whence);
    });
    archive_read_set_skip_callback(handle, [](archive*, void* self, la_int64_t count) -> la_int64_t {
      auto& reader = *static_cast<LibraryReader*>(self);
      const auto before = static_cast<int64_t>(reader.position_);
      return reader.seek(count, SEEK_CUR) - before;
    });
  }
  if (archive_read_open1(handle) != ARCHIVE_OK) fail();
}

int64_t LibraryReader::fetch(const void** block) noexcept {
  try {
    checkNotAbandoned();
    *block = block_.data();
    size_t count = 0;
    if (file_ != nullptr) {
      // After a seek, the library may want only a header.
      count = std::min<uint64_t>(std::exchange(sought_, false) ? 2048 : block_.size(), end_ - position_);
      file_->readAt(position_, block_.data(), count);
    } else {
      count = bytes_->read(block_.data(), block_.size());
    }
    position_ += count;
    return static_cast<int64_t>(count);
  } catch (...) {
    failure_ = std::current_exception();
    return ARCHIVE_FATAL;
  }
}

int64_t LibraryReader::seek(int64_t offset, int whence) noexcept {
  const auto size = static_cast<int64_t>(end_);
  const int64_t base = whence == SEEK_SET ? 0 : whence == SEEK_END ? size : static_cast<int64_t>(position_);
  position_ = static_cast<uint64_t>(base + std::clamp(offset, -base, size - base));
  sought_ = true;
  return static_cast<int64_t>(position_);
}

std::optional<LibraryReader::Entry> LibraryReader::nextEntry() {
  // The library converts names to the locale's character set.
  static const locale_t kUtf8 = ::newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  const std::unique_ptr<std::remove_pointer_t<locale_t>, locale_t (*)(locale_t)> restore(::uselocale(kUtf8),
                                                                                         ::uselocale);
  archive_entry* entry = nullptr;
  const int status = archive_read_next_header(handle_.get(), &entry);
  if (failure_ != nullptr) fail();
  if (status == ARCHIVE_EOF) {
    // The library does not miss the blocks of zeros that end a tar file.
    const bool isTar = (archive_format(handle_.get()) & ARCHIVE_FORMAT_BASE_MASK) == ARCHIVE_FORMAT_TAR;
    if (isTar && archive_filter_bytes(handle_.get(), 0) == archive_read_header_position(handle_.get())) {
      throw Error(concat(what_, ' ', kCutShort));
    }
    return std::nullopt;
  }
  const char* path = status == ARCHIVE_OK || status == ARCHIVE_WARN ? archive_entry_pathname(entry) : nullptr;
  if (path == nullptr) fail();
  if (const char* target = archive_entry_hardlink(entry)) return Entry{path, 0, Entry::Kind::HardLink, target};
  if (const char* target = archive_entry_symlink(entry)) return Entry{path, 0, Entry::Kind::SymbolicLink, target};
  return Entry{path, static_cast<uint64_t>(archive_entry_size(entry)),
               archive_entry_filetype(entry) == AE_IFREG ? Entry::Kind::File : Entry::Kind::Other};
}

size_t LibraryReader::read(char* to, size_t size) {
  const bool empty = archive_format(handle_.get()) == ARCHIVE_FORMAT_EMPTY;
  const la_ssize_t count = empty ? 0 : archive_read_data(handle_.get(), to, size);
  if (count < 0 || failure_ != nullptr) fail();
  // The library ends in silence at bytes that start no further stream.
  if (count == 0 && isOneStream_ &&
      (static_cast<uint64_t>(archive_filter_bytes(handle_.get(), -1)) != position_ || bytes_->read(to, size) != 0)) {
    throw Error(what_ + " is damaged, or followed by something else");
  }
  return static_cast<size_t>(count);
}

void LibraryReader::fail() const {
  if (failure_ != nullptr) std::rethrow_exception(failure_);
  const char* said = archive_error_string(handle_.get());
  const std::string_view cause = said != nullptr ? said : "no cause given";
  if (cause.find("assphrase") != std::string_view::npos || cause.find("ncrypt") != std::string_view::npos) {
    throw Error(what_ + " is encrypted: unpack it first, with its password");
  }
  if (cause.starts_with("Unsupported")) throw Error(concat(what_, " cannot be read (", cause, "): unpack it first"));
  throw Error(concat(what_, " is cut short or damaged (", cause, "): copy or download it again"));
}

}  // namespace mapfold
