#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "engine/run.hpp"
#include "engine/runtime.hpp"
#include "value/short_key.hpp"

namespace mapfold {

/// Groups and sorts entries within the memory limit. Each worker folds into a table of its own, which becomes a sorted
/// run when it is full or done. Then the keys are partitioned into ranges, which are merged in parallel.
class Shuffle {
 public:
  Shuffle(const Runtime& runtime, std::vector<Column> columns) : runtime_(runtime), columns_(std::move(columns)) {}

  const Runtime& runtime() const { return runtime_; }
  const std::vector<Column>& columns() const { return columns_; }

  /// Any thread may call it.
  void addRuns(std::vector<std::unique_ptr<Run>> runs);

  /// Ranges of about equal size that cover all keys, in order. Call it when every writer has finished.
  std::vector<KeyRange> partition() const;
  /// Each entry can be taken once. Separate ranges may be read at the same time.
  MergedEntries read(const KeyRange& range = {}) const { return merge(runs_, range); }
  MergedEntries merge(std::span<const std::unique_ptr<Run>> runs, const KeyRange& range) const;

 private:
  const Runtime& runtime_;
  const std::vector<Column> columns_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Run>> runs_;
};

/// One worker's way into a shuffle. Additions are queued, so that the cache misses of a batch overlap.
class ShuffleWriter {
 public:
  ShuffleWriter(Shuffle& shuffle, size_t workers);

  /// Append an entry's key here, then call `add`.
  Buffer& keys() { return keys_; }
  /// Queues a value for the entry whose key starts at `keyStart`. The value is copied.
  void add(size_t keyStart, size_t groupSize, size_t column, bool marked, Value value, const Origin& origin) {
    queue_[queued_++] = {keyStart, keys_.size() - keyStart, groupSize, added_, marked};
    keys_.appendRaw(uint64_t{0});
    addValue(nullptr, column, value, origin);
  }
  /// The same for a marked entry of column 0.
  void add(const ShortKey& key, Value value, const Origin& origin);
  /// Call it between emits. It may flush.
  void endEmit() {
    if (added_ >= kBatch || keys_.size() + values_.usedBytes() > kBatchBytes) flush();
  }
  /// Applies the queue, and spills if the table is full. A reducer's failure is thrown with its place.
  void flush();

  /// Adds an entry of a column with no state, for sorting alone. Its key is `group`, the column and `detail`.
  void append(std::string_view group, size_t column, std::string_view detail);
  /// Adds an entry with a state that `StateType::save` gave, perhaps in another process.
  void restore(const EntryKey& key, bool marked, Value savedState);

  /// Flushes, and visits the entries in memory that were added since the last call. `visit` returns the growth of heap
  /// memory.
  void revisitNew(const std::function<ptrdiff_t(Entry&)>& visit);
  /// Promises that no key seen so far will come again, which keeps the table small.
  void forgetKeys();
  /// How often the table has left memory.
  uint64_t spills() const { return spills_; }

  /// Hands the runs to the shuffle.
  void finish();

 private:
  static constexpr size_t kBatch = 64;
  static constexpr size_t kBatchBytes = 64 << 10;

  /// A table of up to this many slots stays in the processor's cache, with its entries.
  static constexpr size_t kCachedSlots = 8 << 10;

  /// An addition whose entry is still to be found.
  struct Queued {
    size_t keyStart;
    size_t keySize;
    size_t groupSize;
    size_t addition;
    bool marked;
    bool hashed = false;
    uint32_t hash = 0;
  };

  void addValue(void* state, size_t column, Value value, const Origin& origin);
  Value keep(Value value);
  uint64_t mix(uint64_t first, uint64_t second) const;
  uint32_t finishHash(uint64_t state, uint64_t first, uint64_t second) const;
  uint32_t hashOf(std::string_view key) const;
  Entry& findOrAdd(const Queued& item);
  void applyAdditions(size_t count);
  Entry& addUnindexed(size_t groupSize, size_t column);
  void resizeTable(size_t slots);
  size_t usedBytes() const;
  void spillIfFull(size_t comingBytes = 0);
  std::unique_ptr<Run> takeRun();
  std::unique_ptr<Run> writeRun(std::span<const std::unique_ptr<Run>> sources);

  Shuffle& shuffle_;
  const size_t budget_;
  const uint64_t seeds_[2];

  Buffer keys_;
  Arena values_;
  std::vector<Queued> queue_;
  size_t queued_ = 0;
  std::vector<Addition> additions_;
  std::vector<uint16_t> additionColumns_;
  size_t added_ = 0;

  std::optional<EntryStore> entries_;
  std::pair<size_t, size_t> revisited_;
  ptrdiff_t heapBytes_ = 0;
  /// Open addressing. A slot is the key's hash and its entry's reference plus one; zero is free.
  Pages table_;
  std::span<uint64_t> slots_;
  int slotShift_ = 0;
  size_t indexed_ = 0;

  std::shared_ptr<File> file_;
  std::vector<std::unique_ptr<Run>> runs_;
  uint64_t spills_ = 0;
};

/// Both factors of each product hold a secret, so nobody can prepare keys that collide.
inline uint64_t ShuffleWriter::mix(uint64_t first, uint64_t second) const {
  const Uint128 product = Uint128{first ^ seeds_[1]} * second;
  return static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64);
}

inline uint32_t ShuffleWriter::finishHash(uint64_t state, uint64_t first, uint64_t second) const {
  return static_cast<uint32_t>(mix(first, second ^ state) * 0x9e3779b97f4a7c15 >> 32);
}

[[gnu::always_inline]] inline void ShuffleWriter::addValue(void* state, size_t column, Value value,
                                                           const Origin& origin) {
  Addition& addition = additions_[added_];
  additionColumns_[added_++] = static_cast<uint16_t>(column);
  addition.state = state;
  // Word by word: the origin's words were just written one by one, and a wider load would stall on them.
  addition.origin.position.piece = origin.position.piece;
  addition.origin.position.emit = origin.position.emit;
  addition.origin.locator = origin.locator;
  addition.origin.mark = origin.mark;
  addition.value = value.size() == 0 ? value : keep(value);
}

[[gnu::always_inline]] inline void ShuffleWriter::add(const ShortKey& key, Value value, const Origin& origin) {
  const uint32_t hash = finishHash(seeds_[0] + key.size, key.first, key.second);
  const uint64_t& slot = slots_[hash >> slotShift_];
  if (slots_.size() <= kCachedSlots && slot >> 32 == hash && slot != 0) {
    Entry& entry = (*entries_)[static_cast<EntryStore::Ref>(slot - 1)];
    if (entry.keySize == key.size && entry.marked && loadBytes<uint64_t>(entry.keyData()) == key.first &&
        (key.size <= 8 || loadBytes<uint64_t>(entry.keyData() + 8) == key.second)) {
      return addValue(entry.state(), 0, value, origin);
    }
  }
  queue_[queued_++] = {keys_.size(), key.size, key.size, added_, true, true, hash};
  char* to = keys_.room(16);
  storeBytes(to, key.first);
  storeBytes(to + 8, key.second);
  keys_.grow(16);
  addValue(nullptr, 0, value, origin);
}

}  // namespace mapfold
