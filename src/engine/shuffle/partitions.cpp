#include "engine/shuffle/partitions.hpp"

#include <algorithm>
#include <array>

namespace mapfold {

HeldEntries::~HeldEntries() {
  destroyStates(kinds, unique);
  destroyStates(kinds, loose);
  for (Chain& partition : partitions) destroyStates(kinds, partition);
}

size_t HeldEntries::partitionOf(const EntryKey& key, uint64_t hash) {
  if (!kinds.columns()[key.column()].staysWithGroup) return partitionOf(hash);
  group_.clear();
  group_.append(key.group());
  group_.appendRaw(uint64_t{0});
  return partitionOf(kinds.hash(group_.data(), key.groupSize));
}

void HeldEntries::scatter() {
  partitions.resize(kPartitions);
  loose.close();
  for (EntryBlock& block : loose.blocks()) {
    forEachEntry(kinds, block.start, block.end, [this](Entry& entry, size_t size) {
      Chain& partition = partitions[partitionOf(entry.key(), kinds.hash(entry.keyData(), entry.keySize))];
      kinds.move(entry, partition.allocate(size, pool), size);
    });
    pool.give(std::exchange(block, {}));
  }
  loose = {};
}

ptrdiff_t HeldEntries::compact() {
  std::vector<std::pair<size_t, Chain*>> bySize;
  for (Chain& partition : partitions) bySize.emplace_back(partition.blocks().size(), &partition);
  std::ranges::sort(bySize, std::greater());
  PartitionFolder folder(kinds);
  ptrdiff_t growth = 0;
  for (const auto& [blocks, partition] : bySize) {
    size_t before = 0;
    forEachEntry(kinds, *partition, [&](Entry& entry, size_t /*size*/) {
      ++before;
      growth -= static_cast<ptrdiff_t>(kinds.heapBytes(entry));
    });
    const std::span<Entry*> left = folder.fold({&partition, 1});
    Chain packed;
    for (Entry* entry : left) {
      growth += static_cast<ptrdiff_t>(kinds.heapBytes(*entry));
      const size_t size = kinds.sizeOf(*entry);
      kinds.move(*entry, packed.allocate(size, pool), size);
    }
    partition->clear(pool);
    *partition = std::move(packed);
    count -= before - left.size();
    // Only a hot key makes one partition differ from the next.
    if (3 * left.size() > 2 * before) break;
  }
  return growth;
}

std::span<Entry*> PartitionFolder::fold(std::span<Chain* const> chains) {
  // Partitions are alike, so the last one tells the size.
  table_.clear(std::bit_ceil(std::max(3 * count_, EntryTable::kFewestSlots)));
  count_ = 0;
  std::array<Entry*, kBatch> batch;
  size_t size = 0;
  for (Chain* chain : chains) {
    forEachEntry(
        kinds_, *chain, [&](Entry & entry, size_t /*size*/) __attribute__((always_inline)) {
          batch[size++] = &entry;
          if (size == kBatch) foldBatch({batch.data(), std::exchange(size, 0)});
        });
  }
  foldBatch({batch.data(), size});
  return std::span(left_).first(count_);
}

/// Whether a key is new cannot be foreseen, so the entries are sorted into kinds with no branch, and each kind has a
/// loop.
void PartitionFolder::foldBatch(std::span<Entry* const> entries) {
  while (2 * (table_.size() + entries.size()) > table_.slotCount()) table_.doubleSlots();
  if (left_.size() <= count_ + kBatch) left_.resize(2 * (count_ + kBatch));
  const KeyHash hash = kinds_.hash;
  std::array<uint64_t, kBatch> hashes;
  for (size_t i = 0; i < entries.size(); ++i) {
    hashes[i] = hash(entries[i]->keyData(), entries[i]->keySize);
    __builtin_prefetch(table_.placeOf(hashes[i]), 1);
  }
  std::array<uint8_t, kBatch + 1> others;
  size_t otherCount = 0;
  Entry** left = left_.data() + count_;
  for (size_t i = 0; i < entries.size(); ++i) {
    const size_t isNew = table_.addIfFirstIsFree(entries[i], hashes[i]);
    *left = entries[i];
    others[otherCount] = static_cast<uint8_t>(i);
    left += isNew;
    otherCount += 1 - isNew;
  }
  table_.noteAdded(entries.size() - otherCount);
  for (const size_t i : std::span(others).first(otherCount))
    __builtin_prefetch(EntryTable::entryOf(*table_.placeOf(hashes[i])), 1);
  for (const size_t i : std::span(others).first(otherCount)) {
    Entry& entry = *entries[i];
    Entry* const first = table_.findOrAdd(entry.keyData(), entry.keySize, hashes[i], [&] { return *left++ = &entry; });
    if (first != &entry) kinds_.merge(*first, entry);
  }
  count_ = static_cast<size_t>(left - left_.data());
}

}  // namespace mapfold
