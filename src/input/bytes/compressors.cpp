#include "input/bytes/compressors.hpp"

#include <isa-l/igzip_lib.h>
#include <zstd.h>
#include <array>
#include <exception>

#include "base/text.hpp"
#include "input/bytes/archive_library.hpp"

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

}  // namespace

std::unique_ptr<Compressor> makeCompressor(Compression compression, Compressor::Sink sink) {
  if (compression == Compression::None) return std::make_unique<Copier>(std::move(sink));
  if (compression == Compression::Zstd) return std::make_unique<ZstdCompressor>(std::move(sink));
  if (const Codec& codec = codecOf(compression); codec.needsArchiveLibrary)
    return ArchiveLibrary::registered(codec.name).compress(compression, std::move(sink));
  return std::make_unique<Deflater>(std::move(sink), compression == Compression::Gzip ? IGZIP_GZIP : IGZIP_ZLIB);
}

}  // namespace mapfold
