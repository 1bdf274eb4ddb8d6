#include "input/listing/open_input.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/option_names.hpp"
#include "base/text.hpp"
#include "input/bytes/encoding.hpp"
#include "input/bytes/pipe_spool.hpp"
#include "input/bytes/stretch.hpp"
#include "input/format.hpp"

namespace mapfold {
namespace {

using namespace std::string_view_literals;

/// Files that hold data, but not in a form that is read here. They are known by a signature, or else by name.
struct Foreign {
  std::string_view signature;
  std::string_view extension;
  std::string_view what;
};

constexpr std::string_view kHadoopCodec = "in a codec of Hadoop's: convert it with `hadoop fs -text`";
constexpr std::string_view kParquet = "in Parquet, which the Python module reads: ";
constexpr auto kForeign = std::to_array<Foreign>({
    {"PAR1\x15", "", kParquet},
    {"Obj\x01", "", "in Avro: export it as JSON lines"},
    {"SEQ\x06", "", "a SequenceFile: convert it with `hadoop fs -text`"},
    {"SQLite format 3\0"sv, "", "an SQLite database: export a table as CSV"},
    {"\xd0\xcf\x11\xe0", "", "a workbook or other Office file: save the sheet as CSV"},
    {"7z\xbc\xaf", "", "a 7z archive: unpack it first"},
    {"Rar!\x1a", "", "a RAR archive: unpack it first"},
    {"\x89LZO", "", "in lzo: pipe it in through lzop -dc"},
    {"\x1f\x9d\x90", "", "in compress's format: pipe it in through gzip -dc"},
    {"", ".orc", "in ORC: export it as JSON lines or CSV"},
    {"", ".br", "in Brotli: pipe it in through brotli -dc"},
    {"", ".snappy", kHadoopCodec},
    {"", ".lzo_deflate", kHadoopCodec},
});

std::string pythonForParquet(const std::filesystem::path& file) {
  const bool isNamed = file.extension() == ".parquet";
  const std::string path = pythonText(file.native());
  return concat("import mapfold", isNamed ? "" : ", pyarrow.parquet", "; mapfold.find(",
                isNamed ? path : concat("pyarrow.parquet.read_table(", path, ')'), ").write(",
                pythonText(file.filename().native() + ".jsonl"), ')');
}

void refuseForeign(Lookahead& bytes, const InputFile& input, bool decompressed) {
  const FileName name(input.path);
  std::string what;
  for (const Foreign& foreign : kForeign) {
    const bool matches =
        foreign.signature.empty() ? name.extension == foreign.extension : bytes.startsWith(foreign.signature);
    if (matches) what = foreign.what;
  }
  if (what == kParquet) {
    const bool isPlainFile = !decompressed && input.archive == nullptr && input.size != 0 && input.path != "-";
    what += isPlainFile ? pythonForParquet(input.path) : "save it as a.parquet; " + pythonForParquet("a.parquet");
  }
  if (!decompressed && name.compression == Compression::Lz4 && bytes.startsWith("\0"sv)) what = kHadoopCodec;
  if (const auto kind = recogniseArchive(bytes)) {
    what = concat(describe(*kind), input.archive != nullptr ? " in another archive: unpack the outer one"
                                   : input.size != 0 && input.path != "-"
                                       ? ": give it a name that says so, such as .zip, .tar or .archive"
                                       : ", which cannot be read from a pipe: save it, and give its path");
  }
  if (what.empty() || (input.format == InputFormat::Bson && startsBsonDocument(bytes))) return;
  throw Error(concat(input.name, ": the file is ", what));
}

class CountedStream final : public ByteStream {
 public:
  CountedStream(std::unique_ptr<ByteStream> source, std::atomic<uint64_t>* count)
      : source_(std::move(source)), count_(count) {}

  size_t read(char* to, size_t size) override {
    const size_t count = source_->read(to, size);
    if (count_ != nullptr) *count_ += count;
    return count;
  }

 private:
  std::unique_ptr<ByteStream> source_;
  std::atomic<uint64_t>* count_;
};

}  // namespace

std::string OpenedInput::readStart(size_t most) const {
  if (stream != nullptr) return readUpTo(*stream, most);
  std::string bytes(std::min<uint64_t>(most, end - start), '\0');
  file->readAt(start, bytes.data(), bytes.size());
  return bytes;
}

OpenedInput InputOpener::open(std::span<const InputFile> files) {
  const InputFile& input = files[0];
  Stretch* const stretch = input.stretch.get();
  const uint64_t from = stretch != nullptr ? stretch->from.offset : 0;
  if (from != 0 && !stretch->isPacked) return {.file = input.pinned, .start = from, .end = stretch->end};
  OpenedInput opened;
  if (input.pinned != nullptr) {
    opened.file = input.pinned;
    ::lseek(opened.file->file().descriptor(), 0, SEEK_SET);
  } else if (input.archive == nullptr && input.spool == nullptr) {
    opened.file = std::make_shared<const SteadyFile>(input.path);
  }
  const int descriptor = opened.file != nullptr ? opened.file->file().descriptor() : -1;
  const bool sized = opened.file != nullptr && opened.file->isRegular() && opened.file->file().status().st_size != 0;
  if (opened.file != nullptr && !sized) ::fcntl(descriptor, F_SETPIPE_SZ, 1 << 20);  // fewer, larger chunks from a pipe
  auto bytes = std::make_unique<Lookahead>(std::make_unique<CountedStream>(
      opened.file != nullptr   ? std::make_unique<FileStream>(opened.file, settings_.whileWaiting)
      : input.spool != nullptr ? input.spool->stream(settings_.whileWaiting)
                               : members_.open(files),
      settings_.bytesRead));

  opened.compression = decompress(bytes, FileName(input.path).compression, input.name, settings_.memory);
  refuseForeign(*bytes, input, opened.compression != Compression::None);
  for (uint64_t left = from; left != 0 && !bytes->peek(1 << 16).empty();) {
    const size_t passed = std::min<uint64_t>(left, bytes->held().size());
    bytes->consume(passed);
    left -= passed;
    if (settings_.whileWaiting) settings_.whileWaiting();
  }
  const bool converted =
      from == 0 && formatOf(input.format).isText && convertToUtf8(bytes, settings_.encoding, input.name);
  if (converted || opened.compression != Compression::None || !sized) {
    if (stretch != nullptr) stretch->holdsBack = false;
    opened.stream = std::move(bytes);
    return opened;
  }
  if (settings_.bytesRead != nullptr) *settings_.bytesRead -= bytes->held().size();
  opened.start = static_cast<uint64_t>(::lseek(descriptor, 0, SEEK_CUR)) - bytes->held().size();
  opened.end = std::max(opened.start, stretch != nullptr ? stretch->end : opened.file->sizeAtOpen());
  return opened;
}

}  // namespace mapfold
