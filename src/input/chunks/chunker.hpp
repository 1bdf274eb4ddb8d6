#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "base/parallel.hpp"
#include "input/chunks/chunk.hpp"

namespace mapfold {

class BlockDealer;

/// Cuts files into chunks for any number of workers. Each worker gets a block by itself; then, in turn, it puts the
/// previous block's unfinished end in front and leaves its own for the next. Only that short step is serial.
class Chunker {
 public:
  Chunker(InputFiles files, ScanSettings settings);
  ~Chunker();

  /// False at the end. If it throws, the chunk has the failure's ticket.
  bool next(Chunk& chunk);
  void stop();

  uint64_t mostChunks() const;
  const ScanSettings& settings() const { return settings_; }
  /// For a document past `maxDocumentBytes`.
  Error tooLarge(const InputFile& file, uint64_t line) const;

 private:
  struct Block;
  /// The file that is being cut.
  struct Cutting {
    std::shared_ptr<Cutter> cutter;
    Buffer rest;
    uint64_t restLineEnds = 0;
    uint64_t line = 1;
    size_t nextAttempt = 0;
  };

  void cut(Chunk& chunk, const Block& block);

  const InputFiles files_;
  const ScanSettings settings_;
  uint64_t totalBytes_ = 0;
  const std::unique_ptr<BlockDealer> blocks_;

  std::atomic<bool> wantsGuess_ = false;

  Turnstile turns_;
  Cutting current_;
  bool failed_ = false;
};

}  // namespace mapfold
