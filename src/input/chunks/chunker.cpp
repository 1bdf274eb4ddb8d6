#include "input/chunks/chunker.hpp"

#include "base/option_names.hpp"
#include "input/bytes/encoding.hpp"
#include "input/bytes/stretch.hpp"
#include "input/chunks/blocks.hpp"
#include "input/chunks/lines.hpp"
#include "input/csv/column_type.hpp"
#include "input/csv/csv_header.hpp"
#include "input/format.hpp"
#include "value/limits.hpp"

namespace mapfold {
namespace {

/// A longer unfinished end is joined to the next block by copying.
constexpr size_t kHeadroom = BlockDealer::kHeadroom;

}  // namespace

struct Chunker::Block : BlockDealer::Dealt {
  uint64_t lineEnds = 0;
  Guess guess;
};

Chunker::Chunker(InputFiles files, ScanSettings settings)
    : files_(std::move(files)),
      settings_(std::move(settings)),
      blocks_(std::make_unique<BlockDealer>(files_, settings_)) {
  // A wrong call is refused before anything is read.
  checkEncoding(settings_.read.encoding);
  parseDelimiter(settings_.read.delimiter);
  TypeRules{settings_.read};
  const bool hasRecords = !parseRecordsPath(settings_.read.records).empty();
  bool sized = true;
  for (const InputFile& file : files_) {
    if (hasRecords && file.format != InputFormat::Json) {
      throw Error::usage(concat(option("ReadOptions::records"), " is for JSON, which ", file.name, " is not"));
    }
    totalBytes_ += file.size;
    std::error_code unknown;
    sized = sized && (file.size != 0 || std::filesystem::is_regular_file(file.path, unknown));
  }
  if (!sized) totalBytes_ = 0;
}

Chunker::~Chunker() = default;

void Chunker::stop() { blocks_->stop(); }

uint64_t Chunker::mostChunks() const {
  const bool compressed = std::ranges::any_of(
      files_, [](const InputFile& file) { return FileName(file.path).compression != Compression::None; });
  return totalBytes_ == 0 || compressed ? UINT64_MAX : totalBytes_ / settings_.chunkBytes + files_.size();
}

Error Chunker::tooLarge(const InputFile& file, uint64_t line) const {
  const size_t limit = settings_.maxDocumentBytes;
  const Format& format = formatOf(file.format);
  return Error(concat(file.name, ':', line, ": a ", format.unit, " is larger than the limit of ", limit >> 20, " MiB",
                      limit < kMaxDocumentBytes ? concat(" (256 MiB with more ", option("Execution::memory"), ")") : "",
                      format.adviceForLarge != nullptr ? ": " + format.adviceForLarge() : ""));
}

bool Chunker::next(Chunk& chunk) {
  if (chunk.storage.capacity() > 4 * (kHeadroom + settings_.chunkBytes)) chunk.storage = Buffer();
  chunk.storage.clear();
  chunk.text = {};

  // Every ticket passes the turnstile, whatever fails.
  std::exception_ptr failure;
  const auto attempt = [&](const auto& step) {
    try {
      if (failure == nullptr) step();
    } catch (...) {
      failure = std::current_exception();
      stop();
    }
  };
  Block block;
  bool dealt = false;
  attempt([&] {
    dealt = blocks_->deal(chunk.storage, block);
    if (!dealt) return;
    const Format& format = formatOf(block.file->format);
    const std::string_view bytes(chunk.storage.data() + kHeadroom, block.size);
    if (format.isText) block.lineEnds = countLineEnds(bytes);
    if (wantsGuess_ && format.guess != nullptr) block.guess = format.guess(bytes);
    if (settings_.progress) settings_.progress({blocks_->bytesRead(), totalBytes_});
  });
  chunk.ticket = block.ticket;

  turns_.await(chunk.ticket);
  dealt = dealt && !failed_;
  if (dealt) attempt([&] { cut(chunk, block); });
  failed_ = failed_ || failure != nullptr;
  turns_.next();
  if (failure != nullptr) std::rethrow_exception(failure);
  return dealt;
}

void Chunker::cut(Chunk& chunk, const Block& block) {
  const Format& format = formatOf(block.file->format);
  Cutting& file = current_;
  Stretch* const stretch = block.file->stretch.get();
  if (file.cutter == nullptr) {
    file.cutter = format.makeCutter(*block.file, settings_);
    if (stretch != nullptr && stretch->from.offset != 0) {
      ByteReader saved(stretch->from.cutter);
      file.cutter->load(saved);
      file.line = stretch->from.line;
    }
  }
  const bool pauses = block.endsFile && stretch != nullptr && stretch->holdsBack;
  char* start = chunk.storage.data() + kHeadroom;
  const bool endsReturn = format.isText && block.size != 0 && *start == '\n' && file.rest.view().ends_with('\r');
  const uint64_t lineEnds = file.restLineEnds + block.lineEnds - (endsReturn ? 1 : 0);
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
  chunk.file = block.file;
  chunk.layout = file.cutter->layout();

  Cut cut;
  if (pauses) {
    cut = file.cutter->cutLate(text);
  } else if (block.endsFile) {
    file.cutter->finish(text);
    cut = {.size = size, .whole = true};
  } else if (size >= file.nextAttempt || size > settings_.maxDocumentBytes) {
    const size_t before = size - block.size;
    cut = file.cutter->cut(
        text, block.guess.end != 0 ? Guess{before + block.guess.start, before + block.guess.end} : Guess());
    if (wantsGuess_ != cut.wantsGuess) wantsGuess_ = cut.wantsGuess;
    // Trying only when the text has doubled keeps a huge document linear.
    file.nextAttempt = cut.size == 0 && size > 4096 ? 2 * size : 0;
  }
  if (cut.size == 0 && !block.endsFile) {
    if (size > settings_.maxDocumentBytes + kHeadroom) {
      throw tooLarge(*block.file, file.line + countLineEnds(text.substr(0, text.find_first_not_of(" \t\r\n,"))));
    }
    if (inPlace) file.rest.append(text.substr(file.rest.size()));
    file.restLineEnds = lineEnds;
    return;
  }

  if (!inPlace) chunk.storage = std::exchange(file.rest, Buffer());
  file.rest.clear();
  file.rest.append(text.substr(cut.size));
  file.restLineEnds = format.isText ? countLineEnds(file.rest.view()) : 0;
  start[cut.size] = '\0';
  chunk.text = text.substr(0, cut.size);
  chunk.whole = cut.whole;
  chunk.firstLine = file.line;
  if (chunk.cutter != file.cutter) chunk.cutter = file.cutter;
  file.line += format.isText ? lineEnds - file.restLineEnds : cut.documents;
  if (pauses) {
    Buffer saved;
    file.cutter->save(saved);
    stretch->reached = {stretch->end - file.rest.size(), file.line, stretch->from.chunks + chunk.ticket + 1,
                        std::string(saved.view())};
  }
  if (block.endsFile) file = Cutting();
  if (cut.fatal) {
    failed_ = true;
    stop();
  }
}

}  // namespace mapfold
