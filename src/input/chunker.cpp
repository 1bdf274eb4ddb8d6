#include "input/chunker.hpp"

#include "base/option_names.hpp"
#include "input/byte_stream.hpp"
#include "input/lines.hpp"
#include "input/splitter.hpp"
#include "value/limits.hpp"

namespace mapfold {
namespace {

/// Room before a block for the previous block's end. A longer end is joined to the block by copying.
constexpr size_t kHeadroom = 64 << 10;

/// Thrown to leave a read that waits on a pipe.
struct Stopped {};

}  // namespace

struct Chunker::OpenFile {
  const InputFile* input;
  std::unique_ptr<OpenedInput> bytes;

  // Used in the cutting turn.
  Layout layout;
  Buffer rest{};
  uint64_t restLineEnds = 0;
  uint64_t line = 1;
  size_t nextAttempt = 0;
};

struct Chunker::Claim {
  std::shared_ptr<OpenFile> file;
  uint64_t offset = 0;
  size_t size = 0;
  bool last = false;
};

Chunker::Chunker(std::vector<InputFile> files, ScanSettings settings)
    : files_(std::move(files)), settings_(std::move(settings)), records_(parseRecordsPath(settings_.read.records)) {
  checkEncoding(settings_.read.encoding);
  bool sized = true;
  for (const InputFile& file : files_) {
    if (!records_.empty() && file.format != InputFormat::Json) {
      throw Error::usage(concat(option("--records"), " is for JSON, which ", file.name, " is not"));
    }
    totalBytes_ += file.size;
    std::error_code unknown;
    sized = sized && (file.size != 0 || std::filesystem::is_regular_file(file.path, unknown));
  }
  if (!sized) totalBytes_ = 0;
}

Chunker::~Chunker() = default;

uint64_t Chunker::mostChunks() const {
  const bool compressed = std::ranges::any_of(
      files_, [](const InputFile& file) { return FileName(file.path).compression != Compression::None; });
  return totalBytes_ == 0 || compressed ? UINT64_MAX : totalBytes_ / settings_.chunkBytes + files_.size();
}

Error Chunker::tooLarge(const InputFile& file, uint64_t line) const {
  const size_t limit = settings_.maxDocumentBytes;
  return Error(concat(file.name, ':', line, ": a ", file.format == InputFormat::Text ? "line" : "document",
                      " is larger than the limit of ", limit >> 20, " MiB",
                      limit < kMaxDocumentBytes ? concat(" (256 MiB with more ", option("--memory"), ")") : "",
                      file.format == InputFormat::Json
                          ? ": if it wraps an array of documents, name that with " + option("--records")
                          : ""));
}

/// Opens the next file if need be, and takes its next block. A stream is read here, a plain file later.
bool Chunker::claim(Chunk& chunk, Claim& block) {
  if (stopped_ || (current_ == nullptr && nextFile_ == files_.size())) return false;
  if (current_ == nullptr) {
    const InputFile& input = files_[nextFile_++];
    const auto whileWaiting = [this] {
      settings_.interrupt.check();
      if (stopped_) throw Stopped();
    };
    current_ = std::make_shared<OpenFile>(
        OpenFile{&input, openInput(input, settings_.read.encoding, whileWaiting, bytesRead_), Layout(records_)});
  }
  block.file = current_;
  OpenedInput& bytes = *current_->bytes;
  // A decoder needs room for one whole character.
  const size_t size = bytes.stream != nullptr ? std::max<size_t>(settings_.chunkBytes, 16) : settings_.chunkBytes;
  char* to = chunk.storage.room(kHeadroom + size) + kHeadroom;
  if (bytes.stream != nullptr) {
    block.size = bytes.stream->read(to, size);
    block.last = block.size == 0;
  } else {
    block.size = std::min<uint64_t>(size, bytes.end - bytes.start);
    block.offset = std::exchange(bytes.start, bytes.start + block.size);
    block.last = bytes.start == bytes.end;
  }
  if (block.last) current_.reset();
  return true;
}

bool Chunker::next(Chunk& chunk) {
  if (chunk.storage.capacity() > 4 * (kHeadroom + settings_.chunkBytes)) chunk.storage = Buffer();
  chunk.storage.clear();
  chunk.text = {};
  chunk.ticket = tickets_++;

  // Every ticket passes both turnstiles, whatever fails.
  std::exception_ptr failure;
  const auto attempt = [&](const auto& step) {
    try {
      if (failure == nullptr) step();
    } catch (const Stopped&) {
      stopped_ = true;
    } catch (...) {
      failure = std::current_exception();
      stopped_ = true;
    }
  };
  Claim block;
  bool claimed = false;
  claiming_.await(chunk.ticket);
  attempt([&] { claimed = claim(chunk, block); });
  claiming_.next();

  uint64_t lineEnds = 0;
  attempt([&] {
    if (!claimed) return;
    char* bytes = chunk.storage.data() + kHeadroom;
    if (block.file->bytes->stream == nullptr) {
      block.file->bytes->file.readAt(block.offset, bytes, block.size);
      bytesRead_ += block.size;
    }
    if (block.file->input->format != InputFormat::Bson) lineEnds = countLineEnds({bytes, block.size});
    if (settings_.progress) settings_.progress({bytesRead_, totalBytes_});
  });

  cutting_.await(chunk.ticket);
  claimed = claimed && !failed_;
  if (claimed) attempt([&] { cut(chunk, block, lineEnds); });
  failed_ = failed_ || failure != nullptr;
  cutting_.next();
  if (failure != nullptr) std::rethrow_exception(failure);
  return claimed;
}

void Chunker::cut(Chunk& chunk, const Claim& block, uint64_t lineEnds) {
  OpenFile& file = *block.file;
  char* start = chunk.storage.data() + kHeadroom;
  if (block.size != 0 && *start == '\n' && file.rest.view().ends_with('\r')) --lineEnds;
  lineEnds += file.restLineEnds;
  const size_t size = file.rest.size() + block.size;
  const bool inPlace = file.rest.size() <= kHeadroom;
  if (inPlace) {
    start -= file.rest.size();
    file.rest.view().copy(start, file.rest.size());
  } else {
    file.rest.append({start, block.size});
    start = file.rest.data();
  }
  const std::string_view text(start, size);

  Cut cut{.size = size, .whole = true};
  uint64_t documents = 0;
  if (!block.last) {
    // Trying only when the text has doubled keeps a huge document linear.
    const bool due = size >= file.nextAttempt || size > settings_.maxDocumentBytes;
    const InputFormat format = file.input->format;
    cut = !due                          ? Cut()
          : format == InputFormat::Json ? cutJson(text, file.layout, settings_.read.skipBad)
          : format == InputFormat::Text ? cutText(text)
                                        : cutBson(text, settings_.maxDocumentBytes, documents);
    if (due) file.nextAttempt = cut.size == 0 && size > 4096 ? 2 * size : 0;
  }
  chunk.file = file.input;
  if (cut.size == 0) {
    if (size > settings_.maxDocumentBytes + kHeadroom) {
      throw tooLarge(*file.input, file.line + countLineEnds(text.substr(0, text.find_first_not_of(" \t\r\n,"))));
    }
    if (inPlace) file.rest.append(text.substr(file.rest.size()));
    file.restLineEnds = lineEnds;
    return;
  }

  if (!inPlace) chunk.storage = std::exchange(file.rest, Buffer());
  file.rest.clear();
  file.rest.append(text.substr(cut.size));
  file.restLineEnds = countLineEnds(file.rest.view());
  start[cut.size] = '\0';
  chunk.text = text.substr(0, cut.size);
  chunk.layout = std::exchange(file.layout, std::move(cut.layout));
  chunk.whole = cut.whole;
  chunk.firstLine = file.line;
  file.line += file.input->format == InputFormat::Bson ? documents : lineEnds - file.restLineEnds;
  if (cut.fatal) stopped_ = failed_ = true;
}

}  // namespace mapfold
