#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "engine/exec/runtime.hpp"
#include "engine/shuffle/run.hpp"
#include "value/batch.hpp"
#include "value/short_key.hpp"

namespace mapfold {

/// Groups and sorts entries within the memory limit. Each worker folds into a table of its own, which becomes a sorted
/// run when it is full or done. Then the keys are partitioned into ranges, which are merged in parallel.
class Shuffle {
 public:
  static constexpr size_t kCopiesOfEntry = 4;

  /// Its writers share `bytes` of memory. Zero: all that the runtime has for groups.
  Shuffle(const Runtime& runtime, std::vector<Column> columns, size_t bytes = 0)
      : runtime_(runtime), columns_(std::move(columns)), bytes_(bytes != 0 ? bytes : runtime.groupBytes(1)) {}

  const Runtime& runtime() const { return runtime_; }
  const std::vector<Column>& columns() const { return columns_; }

  size_t bytes() const { return bytes_; }
  /// Any thread may call it.
  void addRuns(std::vector<std::unique_ptr<Run>> runs, size_t largestEntry);
  /// How many workers may read at one time: each holds several copies of an entry.
  size_t mostReaders() const { return std::max<size_t>(bytes_ / (kCopiesOfEntry * largestEntry_ + 1), 1); }

  /// Ranges of about equal size that cover all keys, in order. Call it when every writer has finished.
  std::vector<KeyRange> partition() const;
  /// Each entry can be taken once. Separate ranges may be read at the same time.
  MergedEntries read(const KeyRange& range = {}) const { return merge(runs_, range); }
  MergedEntries merge(std::span<const std::unique_ptr<Run>> runs, const KeyRange& range) const;

 private:
  const Runtime& runtime_;
  const std::vector<Column> columns_;
  const size_t bytes_;
  size_t largestEntry_ = 0;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Run>> runs_;
};

/// One worker's way into a shuffle. Keys are looked up a batch at a time, so that their cache misses overlap.
class ShuffleWriter {
 public:
  /// Where a key lies in `keys`.
  struct Key {
    size_t start;
    /// What its entry starts with.
    Entry header;
  };

  ShuffleWriter(Shuffle& shuffle, size_t workers);

  /// Append a key here, then call `endKey`. `settle` empties it.
  Buffer& keys() { return keys_; }
  Key endKey(size_t start, size_t groupSize, bool marked) {
    const size_t size = keys_.size() - start;
    checkKeySize(size);
    keys_.appendRaw(uint64_t{0});
    return {start, Entry::headerOf(size, groupSize, marked)};
  }
  /// The start of `keys` has a fixed place for a short key of each row.
  [[gnu::always_inline]] static Key placeKey(char* keys, size_t row, const ShortKey& key) {
    storeBytes(keys + row * ShortKey::kBytes, key.first);
    storeBytes(keys + row * ShortKey::kBytes + 8, key.second);
    return {row * ShortKey::kBytes, Entry::headerOf(key.size, key.size, true)};
  }
  static bool isPlaced(const Key& key) { return key.start < kShortKeysBytes; }
  /// Finds or adds an entry for each of up to `Batch::kMostRows` keys of one column. The states stay where they are
  /// until `settle`.
  void locate(std::span<const Key> keys, size_t column, void** states);
  /// Tells how the states' heap memory has changed.
  void grew(ptrdiff_t bytes) {
    heapBytes_ += bytes;
    noteSize(static_cast<size_t>(std::max<ptrdiff_t>(bytes, 0)));
  }
  /// Spills if the table is full.
  void settle();

  /// Adds an entry of a column with no state, for sorting alone. Its key is `group`, the column and `detail`.
  void append(std::string_view group, size_t column, std::string_view detail);
  /// Adds an entry with a state that `StateStorage::save` gave, perhaps in another process.
  void restore(const EntryKey& key, bool marked, Value savedState);

  /// Visits the entries in memory that were added since the last call. `visit` returns the growth of heap memory.
  void revisitNew(const std::function<ptrdiff_t(Entry&)>& visit);
  /// Promises that no key seen so far will come again, which keeps the table small.
  void forgetKeys();
  /// How often the table has left memory.
  uint64_t spills() const { return spills_; }

  /// Hands the runs to the shuffle.
  void finish();

 private:
  /// A table of up to this many slots stays in the processor's cache, with its entries.
  static constexpr size_t kCachedSlots = 32 << 10;

  static constexpr size_t kLargeEntry = 512 << 10;
  static constexpr size_t kShortKeysBytes = Batch::kMostRows * ShortKey::kBytes;

  static void checkKeySize(size_t size) {
    if (size >= Entry::kMaxKeyBytes) refuseLargeKey();
  }
  [[noreturn]] static void refuseLargeKey();
  /// Looking a key up in a large table costs more than merging a rare repeat later. So while nearly all of a column's
  /// keys are new, only a sample of them is looked up, to tell when that changes.
  struct Novelty {
    bool sampling = false;
    bool decided = false;
    size_t keys = 0;
    size_t added = 0;
  };

  /// Of an entry, or of what a batch added to states. Up to a chunk's size it is no concern.
  void noteSize(size_t bytes) { largestEntry_ = std::max(largestEntry_, bytes > kLargeEntry ? bytes : 0); }
  void locateAll(std::span<const Key> keys, size_t column, void** states);
  void locateSample(std::span<const Key> keys, size_t column, void** states);
  bool isFull(size_t keys) const;
  void* findOrAdd(const Key& key, uint32_t hash, size_t column);
  void resizeTable(size_t slots);
  size_t usedBytes() const;
  void spillIfFull(size_t comingBytes = 0);
  std::unique_ptr<Run> takeRun();
  std::unique_ptr<Run> writeRun(std::span<const std::unique_ptr<Run>> sources);

  Shuffle& shuffle_;
  const size_t budget_;
  const uint64_t seeds_[2];
  Buffer keys_;
  Buffer head_;

  std::optional<EntryStore> entries_;
  std::pair<size_t, size_t> revisited_;
  ptrdiff_t heapBytes_ = 0;
  /// Open addressing. A slot is the key's hash and its entry's reference plus one; zero is free.
  Pages table_;
  std::span<uint64_t> slots_;
  int slotShift_ = 0;
  size_t indexed_ = 0;
  std::vector<Novelty> novelty_;
  size_t largestEntry_ = 0;

  std::shared_ptr<File> file_;
  std::vector<std::unique_ptr<Run>> runs_;
  uint64_t spills_ = 0;
};

}  // namespace mapfold
