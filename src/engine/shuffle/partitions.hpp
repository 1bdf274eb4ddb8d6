#pragma once

#include <vector>

#include "base/paged_arena.hpp"
#include "engine/shuffle/chain.hpp"
#include "engine/shuffle/entry_table.hpp"

namespace mapfold {

/// One writer's share of the keys that start their hashes alike.
struct HashPartition {
  Chain entries;
  /// See record.hpp.
  Chain records;
};

/// What one writer holds in memory, in no order.
class HeldEntries {
 public:
  /// With millions of keys, one partition of all workers fits a core's cache.
  static constexpr size_t kPartitions = 256;

  HeldEntries(const EntryKinds& entryKinds, size_t blockBytes) : kinds(entryKinds), pool(blockBytes) {}
  ~HeldEntries();

  static size_t partitionOf(uint64_t hash) { return hash >> 56; }
  /// `hash` is that of the whole key.
  size_t partitionOf(const EntryKey& key, uint64_t hash);
  /// Starts the partitions, and moves `loose` into them.
  void scatter();
  /// Merges the repeats in the partitions, as long as that frees much: of the memory in use or, if `isFull`, of what
  /// the records may come to take. Returns the change in the states' heap memory.
  ptrdiff_t compact(bool isFull);

  const EntryKinds& kinds;
  BlockPool pool;
  /// For what the states keep: see `KeptValue`.
  PagedArena values;
  /// Of entries and records.
  size_t count = 0;
  /// How much more the records take if each becomes an entry.
  size_t recordGrowth = 0;
  /// Entries whose keys do not repeat.
  Chain unique;
  /// The others are here while they are few, and from then on in partitions by their hashes.
  Chain loose;
  std::vector<HashPartition> partitions;

 private:
  Buffer group_;
};

/// Merges the entries of one partition that have the same key, and adds its records to them. One serves one worker.
class PartitionFolder {
 public:
  explicit PartitionFolder(const EntryKinds& kinds) : kinds_(kinds), table_(kinds.hash, true) {}

  /// Those that are left. They stay in their chains, and the list lasts until the next call. The records are gone.
  std::span<Entry*> fold(std::span<HashPartition* const> parts, BlockPool& pool);
  /// Of the last call.
  size_t recordCount() const { return recordCount_; }
  size_t recordGrowth() const { return recordGrowth_; }

 private:
  static constexpr size_t kBatch = 128;

  void makeRoom();
  void foldBatch(std::span<Entry* const> entries);
  template <class Width>
  const char* foldRecords(Width width, const char* start, const char* end, Chain& entries, BlockPool& pool);

  const EntryKinds& kinds_;
  EntryTable table_;
  std::vector<Entry*> left_;
  size_t count_ = 0;
  size_t recordCount_ = 0;
  size_t recordGrowth_ = 0;
  /// A batch of records: the start of an entry for each, and their values.
  std::vector<uint64_t> heads_;
  std::vector<Value> values_;
};

}  // namespace mapfold
