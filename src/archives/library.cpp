#include "archives/library_reader.hpp"
#include "archives/on_demand.hpp"
#include "base/text.hpp"

namespace mapfold {
namespace {

class LibraryCompressor final : public Compressor {
 public:
  LibraryCompressor(Sink sink, int filter) : sink_(std::move(sink)) {
    const std::unique_ptr<archive_entry, void (*)(archive_entry*)> entry(archive_entry_new(), archive_entry_free);
    if (handle_ == nullptr || entry == nullptr) throw std::bad_alloc();
    archive_entry_set_filetype(entry.get(), AE_IFREG);
    check(archive_write_add_filter(handle_.get(), filter));
    // xz's default level takes 100 MB.
    if (filter == ARCHIVE_FILTER_XZ)
      check(archive_write_set_filter_option(handle_.get(), "xz", "compression-level", "1"));
    check(archive_write_set_format_raw(handle_.get()));
    check(archive_write_set_bytes_in_last_block(handle_.get(), 1));
    check(archive_write_open(handle_.get(), this, nullptr, pass, nullptr));
    check(archive_write_header(handle_.get(), entry.get()));
  }

  void write(std::string_view bytes, bool last) override {
    if (!bytes.empty()) check(archive_write_data(handle_.get(), bytes.data(), bytes.size()));
    if (last) check(archive_write_close(handle_.get()));
  }

 private:
  static la_ssize_t pass(archive* /*handle*/, void* self, const void* bytes, size_t size) {
    auto& compressor = *static_cast<LibraryCompressor*>(self);
    try {
      compressor.sink_({static_cast<const char*>(bytes), size});
    } catch (...) {
      compressor.failure_ = std::current_exception();
    }
    return static_cast<la_ssize_t>(size);
  }
  void check(la_ssize_t status) const {
    if (failure_ != nullptr) std::rethrow_exception(failure_);
    const char* cause = archive_error_string(handle_.get());
    if (status < 0) throw Error(concat("cannot compress: ", cause != nullptr ? cause : "no cause given"));
  }

  Sink sink_;
  std::exception_ptr failure_;
  std::unique_ptr<archive, int (*)(archive*)> handle_{archive_write_new(), archive_write_free};
};

int filterOf(Compression compression) {
  return compression == Compression::Xz ? ARCHIVE_FILTER_XZ : ARCHIVE_FILTER_BZIP2;
}

struct Libarchive final : ArchiveLibrary {
  std::unique_ptr<EntryReader> readZip(std::shared_ptr<const SteadyFile> file, std::string what) const override {
    return LibraryReader::ofZip(std::move(file), std::move(what));
  }
  std::unique_ptr<EntryReader> readTar(std::shared_ptr<const SteadyFile> file, std::string what) const override {
    return LibraryReader::ofTar(std::move(file), nullptr, std::move(what));
  }
  std::unique_ptr<EntryReader> readTar(std::unique_ptr<ByteStream> bytes, std::string what) const override {
    return LibraryReader::ofTar(nullptr, std::move(bytes), std::move(what));
  }
  std::unique_ptr<ByteStream> decompress(Compression compression, std::unique_ptr<ByteStream> bytes,
                                         std::string what) const override {
    return LibraryReader::ofCompressed(std::move(bytes), filterOf(compression), std::move(what));
  }
  std::unique_ptr<Compressor> compress(Compression compression, Compressor::Sink sink) const override {
    return std::make_unique<LibraryCompressor>(std::move(sink), filterOf(compression));
  }
};

constexpr Libarchive kLibarchive;

}  // namespace

/// The build names it to the linker, since nothing calls it.
extern "C" [[gnu::constructor(101)]] void mapfoldRegisterArchives() { ArchiveLibrary::instance = &kLibarchive; }

}  // namespace mapfold
