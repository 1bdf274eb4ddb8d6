#include "store/collection_writer.hpp"

#include <isa-l/igzip_lib.h>
#include <zstd.h>

#include <algorithm>
#include <array>

#include "input/byte_stream.hpp"
#include "value/limits.hpp"
#include "value/values.hpp"

namespace mapfold {

class CollectionWriter::Compressor {
 public:
  virtual ~Compressor() = default;
  virtual void write(std::string_view bytes, bool last, const WriteTurn::Replacement& file) = 0;

 protected:
  std::array<char, 128 << 10> out_{};
};

namespace {

constexpr size_t kWriteBytes = 256 << 10;

class GzipCompressor final : public CollectionWriter::Compressor {
 public:
  GzipCompressor() {
    isal_deflate_init(&stream_);
    stream_.gzip_flag = IGZIP_GZIP;
    stream_.level = 2;
    stream_.level_buf = work_.data();
    stream_.level_buf_size = static_cast<uint32_t>(work_.size());
  }

  void write(std::string_view bytes, bool last, const WriteTurn::Replacement& file) override {
    stream_.next_in = reinterpret_cast<uint8_t*>(const_cast<char*>(bytes.data()));
    stream_.avail_in = static_cast<uint32_t>(bytes.size());
    stream_.end_of_stream = last ? 1 : 0;
    do {
      stream_.next_out = reinterpret_cast<uint8_t*>(out_.data());
      stream_.avail_out = static_cast<uint32_t>(out_.size());
      if (isal_deflate(&stream_) != COMP_OK) throw Error("cannot compress with gzip");
      file.write({out_.data(), out_.size() - stream_.avail_out});
    } while (last ? stream_.internal_state.state != ZSTATE_END : stream_.avail_in != 0);
  }

 private:
  isal_zstream stream_{};
  alignas(16) std::array<uint8_t, ISAL_DEF_LVL2_DEFAULT> work_{};
};

class ZstdCompressor final : public CollectionWriter::Compressor {
 public:
  ZstdCompressor() {
    if (context_ == nullptr) throw std::bad_alloc();
    ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_checksumFlag, 1);
  }

  void write(std::string_view bytes, bool last, const WriteTurn::Replacement& file) override {
    ZSTD_inBuffer input{bytes.data(), bytes.size(), 0};
    for (size_t left = 1; last ? left != 0 : input.pos < input.size;) {
      ZSTD_outBuffer output{out_.data(), out_.size(), 0};
      left = ZSTD_compressStream2(context_.get(), &output, &input, last ? ZSTD_e_end : ZSTD_e_continue);
      if (ZSTD_isError(left) != 0) throw Error(concat("cannot compress with zstd: ", ZSTD_getErrorName(left)));
      file.write({out_.data(), output.pos});
    }
  }

 private:
  std::unique_ptr<ZSTD_CCtx, size_t (*)(ZSTD_CCtx*)> context_{ZSTD_createCCtx(), ZSTD_freeCCtx};
};

/// Whether JSON that starts so is a list of documents.
bool startsList(std::string_view text) {
  const auto nextToken = [&text] {
    text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
    const char token = text.empty() ? '\0' : text[0];
    text.remove_prefix(std::min<size_t>(1, text.size()));
    return token;
  };
  return nextToken() == '[' && std::string_view("{[]").find(nextToken()) != std::string_view::npos;
}

bool isArrayFile(const std::filesystem::path& path) {
  std::atomic<uint64_t> bytesRead = 0;
  std::string start(4096, '\0');
  try {
    const auto input = openInput(
        {path, path.string(), ""}, "", [] {}, bytesRead);
    size_t size = 0;
    if (input->stream == nullptr) {
      size = std::min<uint64_t>(start.size(), input->end - input->start);
      input->file.readAt(input->start, start.data(), size);
    }
    for (size_t count = 1; input->stream != nullptr && count != 0 && size < start.size() / 2; size += count) {
      count = input->stream->read(start.data() + size, start.size() - size);
    }
    return startsList({start.data(), size});
  } catch (const Error&) {
    return false;  // a damaged file can still be replaced
  }
}

/// Wrappers such as {"$date": {"$numberLong": ...}} count too, so only the text can tell.
void checkNesting(std::string_view json) {
  int depth = 0;
  bool inString = false;
  for (size_t at = 0; at < json.size(); ++at) {
    const char c = json[at];
    if (c == '\\') ++at;
    if (c == '"') inString = !inString;
    if (!inString) depth += c == '{' || c == '[' ? 1 : c == '}' || c == ']' ? -1 : 0;
    if (depth > kMaxNesting)
      throw Error(concat("a document to be stored is nested deeper than the limit of ", kMaxNesting));
  }
}

}  // namespace

CollectionWriter::CollectionWriter(const WriteTurn& turn, const Interrupt& interrupt)
    : interrupt_(interrupt), file_(turn) {
  const FileName name(turn.file());
  bson_ = name.extension == ".bson";
  array_ = !bson_ && turn.exists() && isArrayFile(turn.file());
  if (name.compression == Compression::Gzip) compressor_ = std::make_unique<GzipCompressor>();
  if (name.compression == Compression::Zstd) compressor_ = std::make_unique<ZstdCompressor>();
}

CollectionWriter::~CollectionWriter() = default;

void CollectionWriter::copy(std::string_view bytes) {
  array_ = false;
  pending_.append(bytes);
  if (pending_.size() >= kWriteBytes) flush(false);
}

void CollectionWriter::append(Value document, Output::Encoding encoding) {
  if (array_) pending_.append(documents_ == 0 ? "[\n" : ",\n");
  // On a line of its own, such an array would be read as a list of documents.
  const bool wrap = !bson_ && !array_ && document.isArray() && startsList(document.toString());
  if (wrap) pending_.push('[');
  const size_t start = pending_.size();
  encodeDocument(pending_, bson_ ? Output::Encoding::Bson : encoding, document);
  if (pending_.size() - start > kMaxDocumentBytes) {
    throw Error(
        concat("the document with _id ", shortened(document["_id"].toString()),
               " is larger than the limit of 256 MiB, so it could not be read back: print the results instead"));
  }
  if (pending_.size() - start > 2 * kMaxNesting)
    checkNesting(bson_ ? document.toString() : pending_.view().substr(start));
  if (array_ || wrap) pending_.truncate(pending_.size() - 1);
  if (wrap) pending_.append("]\n");
  ++documents_;
  if (pending_.size() >= kWriteBytes) flush(false);
}

void CollectionWriter::flush(bool last) {
  interrupt_.check();
  compressor_ != nullptr ? compressor_->write(pending_.view(), last, file_) : file_.write(pending_.view());
  pending_.clear();
}

uint64_t CollectionWriter::commit() {
  if (array_) pending_.append(documents_ == 0 ? "[]\n" : "\n]\n");
  flush(true);
  file_.commit();
  return documents_;
}

}  // namespace mapfold
