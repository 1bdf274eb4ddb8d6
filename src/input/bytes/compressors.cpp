#include "input/bytes/compressors.hpp"

#include <isa-l/igzip_lib.h>
#include <lz4frame.h>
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

class Lz4Compressor final : public Compressor {
 public:
  explicit Lz4Compressor(Sink sink) : sink_(std::move(sink)) {
    LZ4F_cctx* context = nullptr;
    if (LZ4F_isError(LZ4F_createCompressionContext(&context, LZ4F_VERSION)) != 0) throw std::bad_alloc();
    context_.reset(context);
    LZ4F_preferences_t preferences{};
    preferences.frameInfo.blockMode = LZ4F_blockIndependent;  // as the lz4 command writes, and all readers take
    preferences.frameInfo.contentChecksumFlag = LZ4F_contentChecksumEnabled;
    out_.resize(LZ4F_compressBound(kStepBytes, &preferences));
    pass(LZ4F_compressBegin(context, out_.data(), out_.size(), &preferences));
  }

  void write(std::string_view bytes, bool last) override {
    for (size_t at = 0; at < bytes.size(); at += kStepBytes) {
      const std::string_view step = bytes.substr(at, kStepBytes);
      pass(LZ4F_compressUpdate(context_.get(), out_.data(), out_.size(), step.data(), step.size(), nullptr));
    }
    if (last) pass(LZ4F_compressEnd(context_.get(), out_.data(), out_.size(), nullptr));
  }

 private:
  static constexpr size_t kStepBytes = 128 << 10;

  void pass(size_t size) {
    if (LZ4F_isError(size) != 0) throw Error(concat("cannot compress with lz4: ", LZ4F_getErrorName(size)));
    sink_({out_.data(), size});
  }

  Sink sink_;
  std::string out_;
  std::unique_ptr<LZ4F_cctx, size_t (*)(LZ4F_cctx*)> context_{nullptr, LZ4F_freeCompressionContext};
};

}  // namespace

std::unique_ptr<Compressor> makeCompressor(Compression compression, Compressor::Sink sink) {
  switch (compression) {
    case Compression::None:
      break;
    case Compression::Gzip:
      return std::make_unique<Deflater>(std::move(sink), IGZIP_GZIP);
    case Compression::Zlib:
      return std::make_unique<Deflater>(std::move(sink), IGZIP_ZLIB);
    case Compression::Zstd:
      return std::make_unique<ZstdCompressor>(std::move(sink));
    case Compression::Lz4:
      return std::make_unique<Lz4Compressor>(std::move(sink));
    case Compression::Bzip2:
    case Compression::Xz:
      return ArchiveLibrary::registered(codecOf(compression).name).compress(compression, std::move(sink));
  }
  return std::make_unique<Copier>(std::move(sink));
}

}  // namespace mapfold
