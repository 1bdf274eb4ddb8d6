#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "base/pages.hpp"
#include "engine/shuffle/entry.hpp"

namespace mapfold {

/// Entries side by side.
struct EntryBlock {
  size_t size() const { return static_cast<size_t>(end - start); }

  char* start;
  char* end;
  /// Set for one entry that is larger than a pool's blocks.
  std::unique_ptr<char[]> own{};
};

/// Small blocks of one size, which are used again while they are still in the cache. Any thread may call it, and a
/// block may be given to another pool than it came from, if that one outlives its use.
class BlockPool {
 public:
  explicit BlockPool(size_t blockBytes) : blockBytes_(blockBytes) {}

  size_t blockBytes() const { return blockBytes_; }
  /// Of the blocks that are out.
  size_t usedBytes() const {
    return static_cast<size_t>(std::max<ptrdiff_t>(used_.load(std::memory_order_relaxed), 0));
  }
  /// An empty block with room for `size` bytes, or `blockBytes` if that is more.
  EntryBlock take(size_t size);
  void give(EntryBlock block);

 private:
  const size_t blockBytes_;
  std::mutex mutex_;
  std::vector<Pages> slabs_;
  std::span<char> unused_;
  std::vector<char*> free_;
  std::atomic<ptrdiff_t> used_ = 0;
};

/// Entries, or records, in the order of adding.
class Chain {
 public:
  [[gnu::always_inline]] char* allocate(size_t size, BlockPool& pool) {
    char* const start = room(size, pool);
    endAt(start + size);
    return start;
  }
  /// For up to `size` bytes, which `endAt` then keeps.
  [[gnu::always_inline]] char* room(size_t size, BlockPool& pool) {
    if (size > static_cast<size_t>(limit_ - next_)) [[unlikely]]
      grow(size, pool);
    // Hundreds of chains are filled at one time, which the processor does not foresee.
    __builtin_prefetch(next_ + size + 64, 1);
    return next_;
  }
  size_t roomLeft() const { return static_cast<size_t>(limit_ - next_); }
  void endAt(char* end) { next_ = end; }
  /// Ask for a batch's chains in a loop of its own: among the writes, each would wait for the one before.
  void prefetch() const { __builtin_prefetch(next_, 1); }
  void adopt(EntryBlock block);
  std::span<EntryBlock> blocks() {
    if (next_ != nullptr) blocks_.back().end = next_;
    return blocks_;
  }
  /// The next entry starts a new block, so that `blocks` may be taken away.
  void close() {
    blocks();
    next_ = limit_ = nullptr;
  }
  bool empty() const { return blocks_.empty(); }
  /// Gives its blocks back. Their states must be gone.
  void clear(BlockPool& pool);

 private:
  void grow(size_t size, BlockPool& pool);

  char* next_ = nullptr;
  char* limit_ = nullptr;
  std::vector<EntryBlock> blocks_;
};

/// Calls `visit(Entry&, size)` for each that is not dead.
template <class Visit>
[[gnu::always_inline]] inline void forEachEntry(const EntryKinds& kinds, char* start, const char* end,
                                                const Visit& visit) {
  for (char* at = start; at != end;) {
    Entry& entry = *reinterpret_cast<Entry*>(at);
    const size_t size = kinds.sizeOf(entry);
    at += size;
    if (entry.dead == 0) visit(entry, size);
  }
}

template <class Visit>
[[gnu::always_inline]] inline void forEachEntry(const EntryKinds& kinds, Chain& chain, const Visit& visit) {
  const std::span<EntryBlock> blocks = chain.blocks();
  for (size_t i = 0; i < blocks.size(); ++i) {
    // Each entry's place depends on the one before, so the next block is fetched at the pace of this one.
    const char* ahead = blocks[std::min(i + 1, blocks.size() - 1)].start;
    if (ahead == nullptr) ahead = blocks[i].start;
    forEachEntry(
        kinds, blocks[i].start, blocks[i].end, [&](Entry & entry, size_t size) __attribute__((always_inline)) {
          __builtin_prefetch(ahead);
          __builtin_prefetch(ahead + size - 1);
          ahead += size;
          visit(entry, size);
        });
  }
}

void destroyStates(const EntryKinds& kinds, Chain& chain);

}  // namespace mapfold
