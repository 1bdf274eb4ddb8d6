#pragma once

#include <atomic>
#include <deque>
#include <exception>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "base/parallel.hpp"
#include "input/chunks/chunk.hpp"
#include "input/listing/open_input.hpp"

namespace mapfold {

/// Deals out the plain bytes of files in numbered blocks, to any number of workers. They read a plain file side by
/// side. A stream has one reader at a time, so a worker that would have to wait decodes a later file ahead instead.
class BlockDealer {
 public:
  /// Room before a block, for the previous block's unfinished end.
  static constexpr size_t kHeadroom = 64 << 10;

  struct Dealt {
    uint64_t ticket = 0;
    const InputFile* file = nullptr;
    size_t size = 0;
    bool endsFile = false;
  };

  /// Both must outlive it.
  BlockDealer(std::span<const InputFile> files, const ScanSettings& settings);

  /// Puts the next block into `storage`, after the headroom. False at the end. The block gets a ticket in any case,
  /// even on a failure.
  bool deal(Buffer& storage, Dealt& block);
  void stop() { stopped_ = true; }
  uint64_t bytesRead() const { return bytesRead_; }

 private:
  struct Decoded {
    Buffer storage;
    size_t size;
  };
  /// A file that is next, or soon will be. While it is busy, it belongs to one worker.
  struct Feed {
    size_t index;
    bool busy = false;
    std::optional<OpenedInput> opened{};
    std::deque<Decoded> ahead{};
    bool ended = false;
    std::exception_ptr failure{};
    size_t stateBytes = 0;

    bool canAdvance() const { return !busy && !ended && (!opened || opened->stream != nullptr); }
  };
  using Lock = std::unique_lock<std::mutex>;

  bool awaitTurn(Lock& lock);
  Feed* feedToReadAhead();
  void decode(Feed& feed, Lock& lock);

  const std::span<const InputFile> files_;
  const ScanSettings& settings_;
  std::atomic<uint64_t> bytesRead_ = 0;
  std::atomic<bool> stopped_ = false;
  InputOpener opener_;

  std::mutex mutex_;
  uint64_t tickets_ = 0;
  std::deque<Feed> feeds_;
  size_t nextFile_ = 0;
  size_t aheadBytes_ = 0;
  std::vector<Buffer> spare_;
  /// The workers that wait for a block.
  size_t idle_ = 0;
  /// Counts the times that a feed has become free.
  uint64_t releases_ = 0;
  Turnstile released_;
};

}  // namespace mapfold
