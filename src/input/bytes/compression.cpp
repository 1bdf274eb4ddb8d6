#include "input/bytes/compression.hpp"

#include <isa-l/igzip_lib.h>
#include <lz4frame.h>
#include <zstd.h>
#include <algorithm>
#include <array>

#include "base/option_names.hpp"
#include "base/text.hpp"
#include "input/bytes/archive_library.hpp"
#include "value/limits.hpp"

namespace mapfold {
namespace {

using namespace std::string_view_literals;

constexpr auto kCodecs = std::to_array<Codec>({
    {Compression::None, "", "", 0},
    {Compression::Gzip, "gzip", ".gz", 256 << 10},
    {Compression::Zstd, "zstd", ".zst", 8 << 20},
    {Compression::Bzip2, "bzip2", ".bz2", 4 << 20, true},
    {Compression::Xz, "xz", ".xz", 16 << 20, true},
    {Compression::Lz4, "lz4", ".lz4", 8 << 20},
    {Compression::Zlib, "deflate", ".deflate", 256 << 10},  // Hadoop's default
});

/// Members of gzip, or streams of zlib, one after the other.
class Inflater final : public Decoder {
 public:
  Inflater(std::unique_ptr<Lookahead> in, std::string what, bool gzip)
      : Decoder(std::move(in), std::move(what)), gzip_(gzip) {
    isal_inflate_init(&state_);
  }

 private:
  /// ISA-L loses its place in a header that arrives in parts, so each try starts from the header's first byte.
  bool readHeader() {
    in_->consume(std::min(in_->held().find_first_not_of('\0'), in_->held().size()));  // tape and tar padding
    if (in_->held().empty()) return false;
    isal_inflate_reset(&state_);
    isal_gzip_header gzip{};
    isal_zlib_header zlib{};
    const int status =
        feed([&] { return gzip_ ? isal_read_gzip_header(&state_, &gzip) : isal_read_zlib_header(&state_, &zlib); });
    if (status == ISAL_END_INPUT && in_->held().size() < (1 << 20)) return false;
    if (status != ISAL_DECOMP_OK) fail("is damaged, or followed by something else");
    in_->consume(in_->held().size() - state_.avail_in);
    state_.crc_flag = gzip_ ? ISAL_GZIP_NO_HDR_VER : ISAL_ZLIB_NO_HDR_VER;
    return inMember_ = true;
  }

  template <class Call>
  int feed(const Call& call) {
    state_.next_in = reinterpret_cast<uint8_t*>(const_cast<char*>(in_->held().data()));
    state_.avail_in = static_cast<uint32_t>(in_->held().size());
    return call();
  }

  size_t step(char* to, size_t size) override {
    if (!inMember_ && !readHeader()) return 0;
    state_.next_out = reinterpret_cast<uint8_t*>(to);
    state_.avail_out = static_cast<uint32_t>(size);
    if (feed([&] { return isal_inflate(&state_); }) < 0) fail("is damaged");
    in_->consume(in_->held().size() - state_.avail_in);
    inMember_ = state_.block_state != ISAL_BLOCK_FINISH;
    // ISA-L reads whole words, and so may have read past zlib's short trailer.
    if (!inMember_ && state_.read_in_length >= 8) {
      in_->putBack({reinterpret_cast<const char*>(&state_.read_in), static_cast<size_t>(state_.read_in_length) / 8});
    }
    return size - state_.avail_out;
  }
  bool unfinished() const override { return inMember_ || !in_->held().empty(); }

  inflate_state state_{};
  bool gzip_;
  bool inMember_ = false;
};

class ZstdDecoder final : public Decoder {
 public:
  ZstdDecoder(std::unique_ptr<Lookahead> in, std::string what, uint64_t memory)
      : Decoder(std::move(in), std::move(what)), mostBytes_(std::max(memory / 2, kUsualWindow) + kBesideWindow) {
    if (context_ == nullptr) throw std::bad_alloc();
    // A window takes memory only as it fills, so what counts is checked in `step`.
    ZSTD_DCtx_setParameter(context_.get(), ZSTD_d_windowLogMax, ZSTD_dParam_getBounds(ZSTD_d_windowLogMax).upperBound);
  }

 private:
  /// The most that zstd's own command takes unasked.
  static constexpr uint64_t kUsualWindow = 128 << 20;
  static constexpr uint64_t kBesideWindow = 1 << 20;

  size_t step(char* to, size_t size) override {
    ZSTD_inBuffer input{in_->held().data(), in_->held().size(), 0};
    ZSTD_outBuffer output{to, size, 0};
    const size_t hint = ZSTD_decompressStream(context_.get(), &output, &input);
    if (ZSTD_isError(hint) != 0) fail(concat("is damaged, or needs a dictionary (", ZSTD_getErrorName(hint), ')'));
    if (input.pos + output.pos != 0) inFrame_ = hint != 0;
    frameBytes_ = inFrame_ ? frameBytes_ + output.pos : 0;
    if (const uint64_t held = ZSTD_sizeof_DCtx(context_.get()); std::min(held, frameBytes_) > mostBytes_) {
      fail(concat("has a window of ", held >> 20, " MiB: give ", option("Execution::memory"), " twice that, ",
                  2 * (held >> 20) + 2, " MiB"));
    }
    in_->consume(input.pos);
    return output.pos;
  }
  bool unfinished() const override { return inFrame_; }

  std::unique_ptr<ZSTD_DCtx, size_t (*)(ZSTD_DCtx*)> context_{ZSTD_createDCtx(), ZSTD_freeDCtx};
  uint64_t mostBytes_;
  uint64_t frameBytes_ = 0;
  bool inFrame_ = false;
};

/// libarchive's decoder stops at an empty frame.
class Lz4Decoder final : public Decoder {
 public:
  Lz4Decoder(std::unique_ptr<Lookahead> in, std::string what) : Decoder(std::move(in), std::move(what)) {
    if (LZ4F_isError(LZ4F_createDecompressionContext(&context_, LZ4F_VERSION)) != 0) throw std::bad_alloc();
  }
  Lz4Decoder(const Lz4Decoder&) = delete;
  ~Lz4Decoder() override { LZ4F_freeDecompressionContext(context_); }

 private:
  size_t step(char* to, size_t size) override {
    size_t taken = in_->held().size();
    const size_t hint = LZ4F_decompress(context_, to, &size, in_->held().data(), &taken, nullptr);
    if (LZ4F_isError(hint) != 0)
      fail(concat("is damaged, or followed by something else (", LZ4F_getErrorName(hint), ')'));
    if (taken + size != 0) inFrame_ = hint != 0;
    in_->consume(taken);
    return size;
  }
  bool unfinished() const override { return inFrame_; }

  LZ4F_dctx* context_ = nullptr;
  bool inFrame_ = false;
};

/// Passes the frames that hold no data. zstd and lz4 spell them alike, so only what follows tells which it is.
bool passSkippableFrames(Lookahead& bytes, const std::string& name) {
  constexpr size_t kHeaderBytes = 8;
  for (bool any = false;; any = true) {
    const std::string_view first = bytes.peek(1);
    if (first.empty() || (first[0] & 0xf0) != 0x50 || !bytes.startsWith(concat(first[0], "\x2a\x4d\x18"))) return any;
    const std::string_view header = bytes.peek(kHeaderBytes);
    uint64_t left = kHeaderBytes + (header.size() == kHeaderBytes ? loadBytes<uint32_t>(header.data() + 4) : 0);
    while (left > bytes.held().size()) {
      left -= bytes.held().size();
      bytes.consume(bytes.held().size());
      if (!bytes.readMore()) throw Error(concat(name, ": the compressed data ", kCutShort));
    }
    bytes.consume(left);
  }
}

Compression recognise(Lookahead& bytes, Compression named) {
  if (bytes.startsWith("\x1f\x8b\x08")) return startsBsonDocument(bytes) ? Compression::None : Compression::Gzip;
  if (bytes.startsWith("\x28\xb5\x2f\xfd")) return Compression::Zstd;
  if (bytes.startsWith("\xfd\x37zXZ\0"sv)) return Compression::Xz;
  if (bytes.startsWith("\x04\x22\x4d\x18")) return Compression::Lz4;
  if (bytes.startsWith("BZh")) {
    const std::string_view start = bytes.peek(10);  // the level, and the mark of a block or of the end
    if (start.ends_with("1AY&SY") || start.ends_with("\x17rE8P\x90")) return Compression::Bzip2;
  }
  // zlib's signature is too short to go by alone. Some builds before 0.3.0 stored an .lz4 collection so.
  const bool mayBeZlib = named == Compression::Zlib || named == Compression::Lz4;
  return mayBeZlib && bytes.startsWith("\x78") ? Compression::Zlib : Compression::None;
}

}  // namespace

std::span<const Codec> codecs() { return kCodecs; }

const Codec& codecOf(Compression compression) { return kCodecs[static_cast<size_t>(compression)]; }

bool startsBsonDocument(Lookahead& bytes) {
  constexpr uint8_t kLastType = 0x13;
  const std::string_view start = bytes.peek(6);
  if (start.size() < 6) return false;
  const auto length = loadBytes<uint32_t>(start.data());
  const auto type = static_cast<uint8_t>(start[4]);
  const bool isType = (type != 0 && type <= kLastType) || type == 0x7f || type == 0xff;
  if (!isType || length > kMaxDocumentBytes / 4) return false;
  const std::string_view document = bytes.peek(length);
  const size_t nameEnd = document.find('\0', 5);
  return document.size() == length && document.ends_with('\0') && isUtf8(document.substr(5, nameEnd - 5));
}

Compression decompress(std::unique_ptr<Lookahead>& bytes, Compression named, const std::string& name, uint64_t memory) {
  if (named != Compression::None && bytes->peek(1).empty()) {
    throw Error(concat(name, ": the file has no bytes, so its ", codecOf(named).name, " data ", kCutShort));
  }
  const bool isFramed = passSkippableFrames(*bytes, name);
  const Compression found = recognise(*bytes, named);
  const Codec& codec = codecOf(isFramed && found != Compression::Lz4 ? Compression::Zstd : found);
  if (codec.id == Compression::None) return codec.id;
  std::string what = concat(name, ": the ", codec.name, " data");
  std::unique_ptr<ByteStream> decoder;
  if (codec.needsArchiveLibrary) {
    decoder = ArchiveLibrary::registered(what).decompress(codec.id, std::move(bytes), what);
  } else if (codec.id == Compression::Zstd) {
    decoder = std::make_unique<ZstdDecoder>(std::move(bytes), std::move(what), memory);
  } else if (codec.id == Compression::Lz4) {
    decoder = std::make_unique<Lz4Decoder>(std::move(bytes), std::move(what));
  } else {
    decoder = std::make_unique<Inflater>(std::move(bytes), std::move(what), codec.id == Compression::Gzip);
  }
  bytes = std::make_unique<Lookahead>(std::move(decoder));
  return codec.id;
}

}  // namespace mapfold
