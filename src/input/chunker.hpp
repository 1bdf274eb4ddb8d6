#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <vector>

#include "base/bytes.hpp"
#include "base/interrupt.hpp"
#include "base/parallel.hpp"
#include "input/files.hpp"
#include "input/layout.hpp"
#include "mapfold/execution.hpp"
#include "value/path.hpp"

namespace mapfold {

struct ScanSettings {
  ReadOptions read;
  size_t chunkBytes;
  size_t maxDocumentBytes;
  const Interrupt& interrupt;
  std::function<void(const Progress&)> progress{};
  /// What the plan reads. The rest of each document is only validated.
  PathSet paths = PathSet::all();
};

/// Whole documents or lines of one file.
struct Chunk {
  uint64_t ticket = 0;
  const InputFile* file = nullptr;
  std::string_view text;   ///< Followed by a NUL and `Buffer::kPadding`. May be empty.
  uint64_t firstLine = 1;  ///< For BSON, the first document's number.
  Layout layout;           ///< What is open at the start.
  bool whole = false;      ///< Nothing may be open at the end.
  Buffer storage;
};

/// Cuts files into chunks for any number of workers. Each worker reads a block by itself; then, in turn, it puts the
/// previous block's unfinished end in front and leaves its own for the next. Only that short step is serial.
class Chunker {
 public:
  Chunker(std::vector<InputFile> files, ScanSettings settings);
  ~Chunker();

  /// False at the end. If it throws, the chunk has the failure's ticket.
  bool next(Chunk& chunk);
  void stop() { stopped_ = true; }

  uint64_t mostChunks() const;
  const ScanSettings& settings() const { return settings_; }
  /// For a document past `maxDocumentBytes`.
  Error tooLarge(const InputFile& file, uint64_t line) const;

 private:
  struct OpenFile;
  struct Claim;

  bool claim(Chunk& chunk, Claim& block);
  void cut(Chunk& chunk, const Claim& block, uint64_t lineEnds);

  const std::vector<InputFile> files_;
  const ScanSettings settings_;
  const std::vector<std::string> records_;
  uint64_t totalBytes_ = 0;
  std::atomic<uint64_t> bytesRead_ = 0;
  std::atomic<uint64_t> tickets_ = 0;
  std::atomic<bool> stopped_ = false;

  Turnstile claiming_;
  size_t nextFile_ = 0;
  std::shared_ptr<OpenFile> current_;

  Turnstile cutting_;
  bool failed_ = false;
};

}  // namespace mapfold
