#include "input/byte_stream.hpp"

#include <fcntl.h>
#include <iconv.h>
#include <isa-l/igzip_lib.h>
#include <poll.h>
#include <unistd.h>
#include <zstd.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "base/bytes.hpp"
#include "base/option_names.hpp"
#include "base/text.hpp"
#include "input/append_mark.hpp"

namespace mapfold {
namespace {

using namespace std::string_view_literals;

class FileStream final : public ByteStream {
 public:
  FileStream(const File& file, std::function<void()> whileWaiting, std::atomic<uint64_t>& bytesRead)
      : file_(file),
        whileWaiting_(std::move(whileWaiting)),
        bytesRead_(bytesRead),
        sizeAtOpen_(file.status().st_size) {}

  size_t read(char* to, size_t size) override {
    constexpr int kPatienceMillis = 50;
    for (pollfd wanted{file_.descriptor(), POLLIN, 0}; ::poll(&wanted, 1, kPatienceMillis) <= 0;) whileWaiting_();
    const size_t count = file_.read(to, size);
    if (count == 0 && S_ISREG(file_.status().st_mode) && file_.status().st_size < sizeAtOpen_) {
      throw file_.shrank();
    }
    bytesRead_ += count;
    return count;
  }

 private:
  const File& file_;
  std::function<void()> whileWaiting_;
  std::atomic<uint64_t>& bytesRead_;
  off_t sizeAtOpen_;
};

/// Holds bytes of another stream, for a reader that looks ahead or takes them bit by bit.
class Lookahead final : public ByteStream {
 public:
  explicit Lookahead(std::unique_ptr<ByteStream> source) : source_(std::move(source)) {}

  std::string_view held() const { return buffer_.view().substr(used_); }
  void consume(size_t count) { used_ += count; }
  /// False at the end.
  bool readMore(size_t count = 128 << 10) {
    buffer_.dropFront(std::exchange(used_, 0));
    const size_t got = ended_ ? 0 : source_->read(buffer_.room(count), count);
    buffer_.grow(got);
    ended_ = got == 0;
    return !ended_;
  }
  /// Enough to recognise a file by.
  std::string_view start() {
    constexpr size_t kMagicBytes = 4;
    while (held().size() < kMagicBytes && readMore(kMagicBytes - held().size())) {
    }
    return held();
  }

  size_t read(char* to, size_t size) override {
    if (held().empty()) return ended_ ? 0 : source_->read(to, size);
    const size_t count = held().copy(to, size);
    consume(count);
    return count;
  }

 private:
  std::unique_ptr<ByteStream> source_;
  Buffer buffer_;
  size_t used_ = 0;
  bool ended_ = false;
};

/// A stream that is made from another one, step by step.
class Decoder : public ByteStream {
 public:
  size_t read(char* to, size_t size) final {
    for (;;) {
      const size_t before = in_->held().size();
      if (const size_t count = step(to, size)) return count;
      if (in_->held().size() == before && !in_->readMore()) break;
    }
    if (unfinished()) fail("is cut short: copy or download it again");
    return 0;
  }

 protected:
  Decoder(std::unique_ptr<Lookahead> in, std::string what) : in_(std::move(in)), what_(std::move(what)) {}
  /// Decodes some of what is held, and returns the size of the output.
  virtual size_t step(char* to, size_t size) = 0;
  virtual bool unfinished() const = 0;
  [[noreturn]] void fail(const std::string& cause) const { throw Error(concat(what_, ' ', cause)); }

  std::unique_ptr<Lookahead> in_;

 private:
  std::string what_;
};

class GzipDecoder final : public Decoder {
 public:
  GzipDecoder(std::unique_ptr<Lookahead> in, const std::string& name)
      : Decoder(std::move(in), name + ": the gzip data") {
    isal_inflate_init(&state_);
  }

 private:
  /// ISA-L loses its place in a header that arrives in parts, so each try starts from the header's first byte.
  bool readHeader() {
    in_->consume(std::min(in_->held().find_first_not_of('\0'), in_->held().size()));  // tape and tar padding
    if (in_->held().empty()) return false;
    isal_inflate_reset(&state_);
    isal_gzip_header header{};
    const int status = feed([&] { return isal_read_gzip_header(&state_, &header); });
    if (status == ISAL_END_INPUT && in_->held().size() < (1 << 20)) return false;
    if (status != ISAL_DECOMP_OK) fail("is damaged, or followed by something else");
    in_->consume(in_->held().size() - state_.avail_in);
    state_.crc_flag = ISAL_GZIP_NO_HDR_VER;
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
    return size - state_.avail_out;
  }
  bool unfinished() const override { return inMember_ || !in_->held().empty(); }

  inflate_state state_{};
  bool inMember_ = false;
};

class ZstdDecoder final : public Decoder {
 public:
  ZstdDecoder(std::unique_ptr<Lookahead> in, const std::string& name)
      : Decoder(std::move(in), name + ": the zstd data") {
    if (context_ == nullptr) throw std::bad_alloc();
  }

 private:
  size_t step(char* to, size_t size) override {
    ZSTD_inBuffer input{in_->held().data(), in_->held().size(), 0};
    ZSTD_outBuffer output{to, size, 0};
    const size_t hint = ZSTD_decompressStream(context_.get(), &output, &input);
    if (ZSTD_isError(hint) != 0)
      fail(concat("cannot be read (", ZSTD_getErrorName(hint), "): try it through zstd -dc"));
    if (input.pos + output.pos != 0) inFrame_ = hint != 0;
    in_->consume(input.pos);
    return output.pos;
  }
  bool unfinished() const override { return inFrame_; }

  std::unique_ptr<ZSTD_DCtx, size_t (*)(ZSTD_DCtx*)> context_{ZSTD_createDCtx(), ZSTD_freeDCtx};
  bool inFrame_ = false;
};

using Converter = std::unique_ptr<void, int (*)(iconv_t)>;

Converter openConverter(const std::string& encoding) {
  // A suffix such as //IGNORE would drop text unasked.
  iconv_t converter = ::iconv_open("UTF-8", encoding.substr(0, encoding.find('/')).c_str());
  if (reinterpret_cast<intptr_t>(converter) == -1) {
    throw Error::usage(concat("unknown encoding ", encoding, ": `iconv --list` shows the names"));
  }
  return {converter, ::iconv_close};
}

class TextDecoder final : public Decoder {
 public:
  TextDecoder(std::unique_ptr<Lookahead> in, const std::string& name, const std::string& encoding)
      : Decoder(std::move(in), concat(name, ": the ", encoding, " text")),
        name_(name),
        encoding_(encoding),
        converter_(openConverter(encoding)) {}

 private:
  size_t step(char* to, size_t size) override {
    char* input = const_cast<char*>(in_->held().data());
    size_t inputLeft = in_->held().size();
    char* output = to;
    const bool failed = inputLeft != 0 && ::iconv(converter_.get(), &input, &inputLeft, &output, &size) == SIZE_MAX;
    if (failed && errno == EILSEQ && output == to) {
      throw Error(concat(name_, ':', line_, ": the text is not ", encoding_, ": name its encoding with ",
                         option("--encoding")));
    }
    in_->consume(in_->held().size() - inputLeft);
    line_ += static_cast<uint64_t>(std::count(to, output, '\n'));
    return static_cast<size_t>(output - to);
  }
  bool unfinished() const override { return !in_->held().empty(); }

  std::string name_;
  std::string encoding_;
  Converter converter_;
  uint64_t line_ = 1;
};

void refuseOtherPackings(std::string_view start, const InputFile& input) {
  static constexpr std::array<std::pair<std::string_view, std::string_view>, 5> kOthers = {{
      {"BZh9", "in bzip2: pipe it in through bzip2 -dc"},
      {"\xfd\x37zX", "in xz: pipe it in through xz -dc"},
      {"PK\3\4", "a zip archive: unpack it first"},
      {"\x04\x22\x4d\x18", "in lz4: pipe it in through lz4 -dc"},
      {"\x6d\xe2\x99\x81", "a mongodump archive: dump without --archive, which gives .bson files"},
  }};
  if (start.starts_with("BZh") && isDigit(start.back())) start = "BZh9";  // the digit is the level
  for (const auto& [magic, what] : kOthers) {
    if (start == magic) throw Error(concat(input.name, ": the file is ", what));
  }
}

Compression recogniseCompression(std::string_view start, const InputFile& input) {
  // A BSON file starts with a length, which can be any bytes.
  if (FileName(input.path).extension == ".bson" && FileName(input.path).compression == Compression::None) {
    return Compression::None;
  }
  if (start.starts_with("\x1f\x8b\x08")) return Compression::Gzip;
  if (start == "\x28\xb5\x2f\xfd" || start == "\x50\x2a\x4d\x18") return Compression::Zstd;
  return Compression::None;
}

/// Consumes a byte-order mark, and returns its encoding.
std::optional<std::string> takeMark(Lookahead& bytes) {
  static constexpr std::array<std::pair<std::string_view, std::string_view>, 5> kMarks = {
      {{kUtf8Mark, ""},
       {"\xff\xfe\0\0"sv, "UTF-32LE"},
       {"\0\0\xfe\xff"sv, "UTF-32BE"},
       {"\xff\xfe", "UTF-16LE"},
       {"\xfe\xff", "UTF-16BE"}}};
  for (const auto& [mark, encoding] : kMarks) {
    if (!bytes.start().starts_with(mark)) continue;
    bytes.consume(mark.size());
    return std::string(encoding);
  }
  return std::nullopt;
}

}  // namespace

void checkEncoding(const std::string& encoding) {
  if (!encoding.empty()) openConverter(encoding);
}

std::unique_ptr<OpenedInput> openInput(const InputFile& input, const std::string& encoding,
                                       std::function<void()> whileWaiting, std::atomic<uint64_t>& bytesRead) {
  auto opened = std::make_unique<OpenedInput>();
  const File& file = opened->file = openForReading(input.path);
  auto bytes = std::make_unique<Lookahead>(std::make_unique<FileStream>(file, std::move(whileWaiting), bytesRead));
  opened->compression = recogniseCompression(bytes->start(), input);
  if (opened->compression == Compression::Gzip) {
    bytes = std::make_unique<Lookahead>(std::make_unique<GzipDecoder>(std::move(bytes), input.name));
  } else if (opened->compression == Compression::Zstd) {
    bytes = std::make_unique<Lookahead>(std::make_unique<ZstdDecoder>(std::move(bytes), input.name));
  }
  if (FileName(input.path).extension != ".bson") refuseOtherPackings(bytes->start(), input);
  const std::string actual = input.format == InputFormat::Bson ? "" : takeMark(*bytes).value_or(encoding);
  const struct stat status = file.status();
  if (!actual.empty()) {
    opened->stream = std::make_unique<TextDecoder>(std::move(bytes), input.name, actual);
  } else if (opened->compression != Compression::None || !S_ISREG(status.st_mode) || status.st_size == 0) {
    ::fcntl(file.descriptor(), F_SETPIPE_SZ, 1 << 20);  // fewer, larger chunks from a pipe
    opened->stream = std::move(bytes);
  } else {
    bytesRead -= bytes->held().size();
    opened->start = static_cast<uint64_t>(::lseek(file.descriptor(), 0, SEEK_CUR)) - bytes->held().size();
    opened->end = std::max(opened->start, wholeSize(file, input.path));
  }
  return opened;
}

}  // namespace mapfold
