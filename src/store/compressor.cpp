#include "store/compressor.hpp"

#include <archive.h>
#include <archive_entry.h>
#include <isa-l/igzip_lib.h>
#include <zstd.h>

#include <array>
#include <exception>

#include "base/text.hpp"

namespace mapfold {
namespace {

class Copier final : public Compressor {
 public:
  explicit Copier(Sink sink) : sink_(std::move(sink)) {}
  void write(std::string_view bytes, bool /*last*/) override { sink_(bytes); }

 private:
  Sink sink_;
};

class Deflater final : public Compressor {
 public:
  Deflater(Sink sink, uint16_t wrapper) : sink_(std::move(sink)) {
    isal_deflate_init(&stream_);
    stream_.gzip_flag = wrapper;
    stream_.level = 2;
    stream_.level_buf = work_.data();
    stream_.level_buf_size = static_cast<uint32_t>(work_.size());
  }

  void write(std::string_view bytes, bool last) override {
    stream_.next_in = reinterpret_cast<uint8_t*>(const_cast<char*>(bytes.data()));
    stream_.avail_in = static_cast<uint32_t>(bytes.size());
    stream_.end_of_stream = last ? 1 : 0;
    do {
      stream_.next_out = reinterpret_cast<uint8_t*>(out_.data());
      stream_.avail_out = static_cast<uint32_t>(out_.size());
      if (isal_deflate(&stream_) != COMP_OK) throw Error("cannot compress with gzip");
      sink_({out_.data(), out_.size() - stream_.avail_out});
    } while (last ? stream_.internal_state.state != ZSTATE_END : stream_.avail_in != 0);
  }

 private:
  Sink sink_;
  std::array<char, 128 << 10> out_{};
  isal_zstream stream_{};
  alignas(16) std::array<uint8_t, ISAL_DEF_LVL2_DEFAULT> work_{};
};

class ZstdCompressor final : public Compressor {
 public:
  explicit ZstdCompressor(Sink sink) : sink_(std::move(sink)) {
    if (context_ == nullptr) throw std::bad_alloc();
    ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_checksumFlag, 1);
  }

  void write(std::string_view bytes, bool last) override {
    ZSTD_inBuffer input{bytes.data(), bytes.size(), 0};
    for (size_t left = 1; last ? left != 0 : input.pos < input.size;) {
      ZSTD_outBuffer output{out_.data(), out_.size(), 0};
      left = ZSTD_compressStream2(context_.get(), &output, &input, last ? ZSTD_e_end : ZSTD_e_continue);
      if (ZSTD_isError(left) != 0) throw Error(concat("cannot compress with zstd: ", ZSTD_getErrorName(left)));
      sink_({out_.data(), output.pos});
    }
  }

 private:
  Sink sink_;
  std::array<char, 128 << 10> out_{};
  std::unique_ptr<ZSTD_CCtx, size_t (*)(ZSTD_CCtx*)> context_{ZSTD_createCCtx(), ZSTD_freeCCtx};
};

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

}  // namespace

std::unique_ptr<Compressor> Compressor::make(Compression compression, Sink sink) {
  if (compression == Compression::None) return std::make_unique<Copier>(std::move(sink));
  if (compression == Compression::Zstd) return std::make_unique<ZstdCompressor>(std::move(sink));
  if (const int filter = codecOf(compression).filter)
    return std::make_unique<LibraryCompressor>(std::move(sink), filter);
  return std::make_unique<Deflater>(std::move(sink), compression == Compression::Gzip ? IGZIP_GZIP : IGZIP_ZLIB);
}

}  // namespace mapfold
