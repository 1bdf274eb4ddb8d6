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
  // Partitions are alike, so the last one tells the size. Within one huge page, a sparser table is quicker.
  const size_t sparse = std::min(6 * count_, Pages::kHugePage / sizeof(EntryTable::Slot));
  table_.clear(std::bit_ceil(std::max({3 * count_, sparse, EntryTable::kFewestSlots})));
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
      for (const char* at = block.start; at != block.end;) {
        at = record::withWidth(kinds_.columns()[0].recordWidth,
                               [&](auto width) { return foldRecords(width, at, block.end, part->entries, pool); });
      }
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
template <class Width>
[[gnu::noinline]] const char* PartitionFolder::foldRecords(Width width, const char* start, const char* end,
                                                           Chain& entries, BlockPool& pool) {
  constexpr size_t kHeadWords = 1 + record::kMostKeyBytes / 8;
  const Column& column = kinds_.columns()[0];
  const size_t stateBytes = kinds_.sizeOf(0, 0) - sizeof(Entry);
  heads_.resize(kBatch * kHeadWords);
  values_.resize(kBatch * width);
  makeRoom();

  // The batch ends where its entries might not fit into the chain's block, so that no later loop asks for room.
  char* to = entries.room(kinds_.sizeOf(record::keyAt(start).size(), 0), pool);
  size_t room = entries.roomLeft();
  const KeyHash hash = kinds_.hash;
  const EntryTable::Slots slots = table_.slots();
  std::array<uint64_t, kBatch> hashes;
  std::array<char*, kBatch + 1> heads;
  const auto headOf = [&heads](size_t i) { return reinterpret_cast<const Entry*>(heads[i]); };
  const auto bytesOf = [&heads](size_t i) { return static_cast<size_t>(heads[i + 1] - heads[i]); };
  size_t count = 0;
  const char* at = start;
  char* head = heads[0] = reinterpret_cast<char*>(heads_.data());
  for (Value* value = values_.data(); count < kBatch && at != end; ++count) {
    __builtin_prefetch(at + 1024);
    const size_t keySize = record::keyAt(at).size();
    const size_t headBytes = sizeof(Entry) + roundUpTo8(keySize);
    if (__builtin_sub_overflow(room, headBytes + stateBytes, &room)) break;
    hashes[count] = record::readKey(at, head, hash);
    at += 1 + keySize;
    for (size_t i = 0; i < width; ++i) at = record::readValue(at, *value++);
    heads[count + 1] = head += headBytes;
    __builtin_prefetch(slots.placeOf(hashes[count]), 1);
  }
  recordCount_ += count;
  recordGrowth_ += static_cast<size_t>((head - heads[0]) - (at - start)) + count * stateBytes;

  std::array<void*, kBatch> states;
  std::array<uint8_t, kBatch + 1> others;
  size_t otherCount = 0;
  Entry** const firstNew = left_.data() + count_;
  Entry** left = firstNew;
  for (size_t i = 0; i < count; ++i) {
    const size_t headBytes = bytesOf(i);
    EntryKinds::copyWords(to, heads[i], headBytes);
    *left = reinterpret_cast<Entry*>(to);
    const size_t isNew = slots.addIfFirstIsFree(reinterpret_cast<Entry*>(to), hashes[i]);
    states[i] = to + headBytes;
    to += (headBytes + stateBytes) & (0 - isNew);
    others[otherCount] = static_cast<uint8_t>(i);
    left += isNew;
    otherCount += 1 - isNew;
  }
  entries.endAt(to);
  table_.noteAdded(count - otherCount);
  for (const size_t i : std::span(others).first(otherCount)) {
    const char* const entry = reinterpret_cast<char*>(EntryTable::entryOf(*slots.placeOf(hashes[i])));
    __builtin_prefetch(entry, 1);
    __builtin_prefetch(entry + bytesOf(i) + stateBytes - 1, 1);
  }
  for (const size_t i : std::span(others).first(otherCount)) {
    Entry* const entry = table_.findOrAdd(headOf(i)->keyData(), headOf(i)->keySize, hashes[i], [&] {
      char* const made = entries.allocate(bytesOf(i) + stateBytes, pool);
      EntryKinds::copyWords(made, heads[i], bytesOf(i));
      return *left++ = reinterpret_cast<Entry*>(made);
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
  const EntryTable::Slots slots = table_.slots();
  std::array<uint64_t, kBatch> hashes;
  for (size_t i = 0; i < entries.size(); ++i) {
    hashes[i] = hash(entries[i]->keyData(), entries[i]->keySize);
    __builtin_prefetch(slots.placeOf(hashes[i]), 1);
  }
  std::array<uint8_t, kBatch + 1> others;
  size_t otherCount = 0;
  Entry** left = left_.data() + count_;
  for (size_t i = 0; i < entries.size(); ++i) {
    const size_t isNew = slots.addIfFirstIsFree(entries[i], hashes[i]);
    *left = entries[i];
    others[otherCount] = static_cast<uint8_t>(i);
    left += isNew;
    otherCount += 1 - isNew;
  }
  table_.noteAdded(entries.size() - otherCount);
  for (const size_t i : std::span(others).first(otherCount))
    __builtin_prefetch(EntryTable::entryOf(*slots.placeOf(hashes[i])), 1);
  for (const size_t i : std::span(others).first(otherCount)) {
    Entry& entry = *entries[i];
    Entry* const first = table_.findOrAdd(entry.keyData(), entry.keySize, hashes[i], [&] { return *left++ = &entry; });
    if (first != &entry) kinds_.merge(*first, entry);
  }
  count_ = static_cast<size_t>(left - left_.data());
}

}  // namespace mapfold
