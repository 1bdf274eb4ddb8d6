#pragma once

#include <vector>

#include "base/paged_arena.hpp"
#include "engine/shuffle/chain.hpp"
#include "engine/shuffle/entry_table.hpp"

namespace mapfold {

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
  /// Merges the repeats in the partitions, as long as that frees much. Returns the change in the states' heap memory.
  ptrdiff_t compact();

  const EntryKinds& kinds;
  BlockPool pool;
  /// For what the states keep: see `KeptValue`.
  PagedArena values;
  size_t count = 0;
  /// Entries whose keys do not repeat.
  Chain unique;
  /// The others are here while they are few, and from then on in partitions by their hashes.
  Chain loose;
  std::vector<Chain> partitions;

 private:
  Buffer group_;
};

/// Merges the entries of one partition that have the same key. One serves one worker.
class PartitionFolder {
 public:
  explicit PartitionFolder(const EntryKinds& kinds) : kinds_(kinds), table_(kinds.hash) {}

  /// Those that are left. They stay in their chains, and the list lasts until the next call.
  std::span<Entry*> fold(std::span<Chain* const> chains);

 private:
  static constexpr size_t kBatch = 128;

  void foldBatch(std::span<Entry* const> entries);

  const EntryKinds& kinds_;
  EntryTable table_;
  std::vector<Entry*> left_;
  size_t count_ = 0;
};

}  // namespace mapfold
