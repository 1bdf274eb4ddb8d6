#pragma once

#include <functional>

#include "engine/shuffle/shuffle.hpp"
#include "value/batch.hpp"
#include "value/short_key.hpp"

namespace mapfold {

/// One worker's way into a shuffle. Keys are looked up a batch at a time, so that their cache misses overlap. Once they
/// are many and mostly new, they are not looked up at all: each gets an entry or a record in its partition, where
/// repeats meet later.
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

  /// Gives a state for each of up to `Batch::kMostRows` keys of one column. They stay where they are until `settle`.
  void locate(std::span<const Key> keys, size_t column, void** states);
  /// Whether `addRecords` may stand in for `locate` in column 0.
  bool takesRecords(std::span<const Key> keys) const;
  /// `values` has `Column::recordWidth` columns of `Batch::kMostRows`, and `record::takes` each that is used.
  void addRecords(std::span<const Key> keys, const Value* values);
  /// Tells how the states' heap memory has changed.
  void grew(ptrdiff_t bytes) {
    heapBytes_ += bytes;
    noteSize(static_cast<size_t>(std::max<ptrdiff_t>(bytes, 0)));
  }
  /// It lasts as long as the states that are located now.
  Arena& arena() { return held_->values.arena(); }
  /// Makes room for the next batch, which may mean spilling.
  void settle();

  /// Adds an entry of a column with no state, for sorting alone. Its key is `group`, the column and `detail`.
  void append(std::string_view group, size_t column, std::string_view detail);
  /// Adds an entry with a state that `StateStorage::save` gave, perhaps in another process.
  void restore(const EntryKey& key, bool marked, Value savedState);

  /// Visits the entries in memory that keep their order and were added since the last call. `visit` returns the growth
  /// of heap memory.
  void revisitNew(const std::function<ptrdiff_t(Entry&)>& visit);
  /// Promises that no key seen so far will come again, which keeps the table small.
  void forgetKeys();
  /// Counts the times when states have moved, or been forgotten. Across those, a key may get several entries.
  uint64_t epoch() const { return epoch_; }

  /// Hands the entries to the shuffle.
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

  /// Of an entry, or of what a batch added to states. A small one is no concern.
  void noteSize(size_t bytes) { largestEntry_ = std::max(largestEntry_, bytes > kLargeEntry ? bytes : 0); }
  Entry* addEntry(Chain& chain, const Key& key, size_t column);
  Entry& addUnique(std::string_view head, size_t column, std::string_view detail, size_t groupSize);
  void* findOrAdd(const Key& key, uint64_t hash, size_t column);
  bool areAllPlaced() const { return keys_.size() == kShortKeysBytes; }
  template <bool ArePlaced>
  void lookUp(std::span<const Key> keys, size_t column, void** states);
  std::array<HashPartition*, Batch::kMostRows> partitionsOf(std::span<const Key> keys);
  void scatter(std::span<const Key> keys, size_t column, void** states);
  bool isFull(size_t keys) const;
  void judgeTable();
  void startEpoch();
  size_t usedBytes() const;
  void makeRoom();
  void spill();

  Shuffle& shuffle_;
  const EntryKinds& kinds_;
  const size_t budget_;
  Buffer keys_;
  std::unique_ptr<HeldEntries> held_;
  ptrdiff_t heapBytes_ = 0;
  /// A block of the unique entries, and an offset in it.
  std::pair<size_t, size_t> revisited_;
  uint64_t epoch_ = 0;

  EntryTable table_;
  /// When the table has this many keys, it is judged by the look-ups and new keys since the last time.
  size_t judgeAt_;
  size_t lookUps_ = 0;
  size_t added_ = 0;
  /// So many more keys go straight to their partitions.
  size_t unlookedKeys_ = 0;
  size_t compactAt_;

  size_t largestEntry_ = 0;
  std::shared_ptr<File> file_;
  std::vector<std::unique_ptr<DiskRun>> runs_;
  uint64_t spills_ = 0;
};

}  // namespace mapfold
