#include "engine/shuffle/partitions.hpp"

#include <algorithm>
#include <array>

#include "engine/shuffle/record.hpp"

namespace mapfold {

HeldEntries::~HeldEntries() {
  destroyStates(kinds, unique);
  destroyStates(kinds, loose);
  for (HashPartition& partition : partitions) destroyStates(kinds, partition.entries);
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
      Chain& partition = partitions[partitionOf(entry.key(), kinds.hash(entry.keyData(), entry.keySize))].entries;
      kinds.move(entry, partition.allocate(size, pool), size);
    });
    pool.give(std::exchange(block, {}));
  }
  loose = {};
}

ptrdiff_t HeldEntries::compact(bool isFull) {
  std::vector<std::pair<size_t, HashPartition*>> bySize;
  for (HashPartition& each : partitions)
    bySize.emplace_back(each.entries.blocks().size() + each.records.blocks().size(), &each);
  std::ranges::sort(bySize, std::greater());
  PartitionFolder folder(kinds);
  ptrdiff_t growth = 0;
  for (const auto& [blocks, partition] : bySize) {
    size_t bytesBefore = 0;
    forEachEntry(kinds, partition->entries, [&](Entry& entry, size_t size) {
      --count;
      bytesBefore += size;
      growth -= static_cast<ptrdiff_t>(kinds.heapBytes(entry));
    });
    for (const EntryBlock& block : partition->records.blocks()) bytesBefore += block.size();
    const std::span<Entry*> left = folder.fold({&partition, 1}, pool);
    Chain packed;
    size_t bytesLeft = 0;
    for (Entry* entry : left) {
      growth += static_cast<ptrdiff_t>(kinds.heapBytes(*entry));
      const size_t size = kinds.sizeOf(*entry);
      bytesLeft += size;
      kinds.move(*entry, packed.allocate(size, pool), size);
    }
    partition->entries.clear(pool);
    partition->entries = std::move(packed);
    count += left.size() - folder.recordCount();
    recordGrowth -= folder.recordGrowth();
    // Only a hot key makes one partition differ from the next.
    if (3 * bytesLeft > 2 * (bytesBefore + (isFull ? folder.recordGrowth() : 0))) break;
  }
  return growth;
}

std::span<Entry*> PartitionFolder::fold(std::span<HashPartition* const> parts, BlockPool& pool) {
  // Partitions are alike, so the last one tells the size.
  table_.clear(std::bit_ceil(std::max(3 * count_, EntryTable::kFewestSlots)));
  count_ = recordCount_ = recordGrowth_ = 0;
  std::array<Entry*, kBatch> batch;
  size_t size = 0;
  for (HashPartition* part : parts) {
    forEachEntry(
        kinds_, part->entries, [&](Entry & entry, size_t /*size*/) __attribute__((always_inline)) {
          batch[size++] = &entry;
          if (size == kBatch) foldBatch({batch.data(), std::exchange(size, 0)});
        });
  }
  foldBatch({batch.data(), size});
  for (HashPartition* part : parts) {
    for (const EntryBlock& block : part->records.blocks()) {
      for (const char* at = block.start; at != block.end;) at = foldRecords(at, block.end, part->entries, pool);
    }
    part->records.clear(pool);
  }
  return std::span(left_).first(count_);
}

inline void PartitionFolder::makeRoom() {
  while (2 * (table_.size() + kBatch) > table_.slotCount()) table_.doubleSlots();
  if (left_.size() <= count_ + kBatch) left_.resize(2 * (count_ + kBatch));
}

/// Takes one batch, and returns the start of the next. As in `foldBatch`, no branch depends on whether a key is new.
const char* PartitionFolder::foldRecords(const char* start, const char* end, Chain& entries, BlockPool& pool) {
  constexpr size_t kHeadWords = 1 + record::kMostKeyBytes / 8;
  const Column& column = kinds_.columns()[0];
  const size_t width = column.recordWidth;
  const size_t stateBytes = kinds_.sizeOf(0, 0) - sizeof(Entry);
  heads_.resize(kBatch * kHeadWords);
  values_.resize(kBatch * width);
  makeRoom();

  const KeyHash hash = kinds_.hash;
  std::array<uint64_t, kBatch> hashes;
  std::array<char*, kBatch + 1> heads = {reinterpret_cast<char*>(heads_.data())};
  const auto headOf = [&heads](size_t i) { return reinterpret_cast<const Entry*>(heads[i]); };
  const auto bytesOf = [&heads](size_t i) { return static_cast<size_t>(heads[i + 1] - heads[i]); };
  size_t count = 0;
  const char* at = start;
  for (Value* value = values_.data(); count < kBatch && at != end; ++count) {
    __builtin_prefetch(at + 1024);
    const size_t keySize = static_cast<uint8_t>(*at);
    at = record::readKey(at, heads[count]);
    for (size_t i = 0; i < width; ++i) at = record::readValue(at, *value++);
    heads[count + 1] = heads[count] + sizeof(Entry) + roundUpTo8(keySize);
    hashes[count] = hash(headOf(count)->keyData(), keySize);
    __builtin_prefetch(table_.placeOf(hashes[count]), 1);
  }
  recordCount_ += count;
  recordGrowth_ += static_cast<size_t>((heads[count] - heads[0]) - (at - start)) + count * stateBytes;

  std::array<void*, kBatch> states;
  std::array<uint8_t, kBatch + 1> others;
  size_t otherCount = 0;
  Entry** const firstNew = left_.data() + count_;
  Entry** left = firstNew;
  for (size_t i = 0; i < count; ++i) {
    const size_t size = bytesOf(i) + stateBytes;
    char* const to = entries.room(size, pool);
    EntryKinds::copyWords(to, heads[i], bytesOf(i));
    *left = reinterpret_cast<Entry*>(to);
    const size_t isNew = table_.addIfFirstIsFree(*left, hashes[i]);
    entries.endAt(to + (size & (0 - isNew)));
    states[i] = to + bytesOf(i);
    others[otherCount] = static_cast<uint8_t>(i);
    left += isNew;
    otherCount += 1 - isNew;
  }
  table_.noteAdded(count - otherCount);
  for (const size_t i : std::span(others).first(otherCount))
    __builtin_prefetch(EntryTable::entryOf(*table_.placeOf(hashes[i])), 1);
  for (const size_t i : std::span(others).first(otherCount)) {
    Entry* const entry = table_.findOrAdd(headOf(i)->keyData(), headOf(i)->keySize, hashes[i], [&] {
      char* const to = entries.allocate(bytesOf(i) + stateBytes, pool);
      EntryKinds::copyWords(to, heads[i], bytesOf(i));
      return *left++ = reinterpret_cast<Entry*>(to);
    });
    entry->marked = 1;
    states[i] = reinterpret_cast<char*>(entry) + bytesOf(i);
  }
  for (Entry* entry : std::span(firstNew, left)) {
    column.type->construct(entry->state());
    entry->dead = 0;
  }
  count_ = static_cast<size_t>(left - left_.data());
  for (size_t i = 0; i < width; ++i) column.addRecords(i, {states.data(), count}, {values_.data() + i, width});
  return at;
}

/// Whether a key is new cannot be foreseen, so the entries are sorted into kinds with no branch, and each kind has a
/// loop.
void PartitionFolder::foldBatch(std::span<Entry* const> entries) {
  makeRoom();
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
