#include "engine/shuffle/shuffle_writer.hpp"

#include <algorithm>
#include <array>

#include "engine/shuffle/record.hpp"

namespace mapfold {
namespace {

/// So many spilled runs of one size are merged into one, which bounds the buffers of the last merge.
constexpr uint64_t kFanIn = 32;

// These go by the size of chunks, so that tests reach them with little data.

/// Up to this many keys, 128 Ki by default, a look-up always costs less than an entry for each emit.
size_t fewKeys(const Runtime& runtime) { return std::min<size_t>(runtime.chunkBytes, 128 << 10); }
/// Repeats are not worth a look before the partitions have this size.
size_t firstCompaction(const Runtime& runtime) { return 256 * fewKeys(runtime); }

/// With no branch.
inline uint64_t selectIf(bool condition, uint64_t chosen, uint64_t other) {
  return other ^ ((chosen ^ other) & (0 - static_cast<uint64_t>(condition)));
}

/// A placed key has two words, whatever its size.
[[gnu::always_inline]] inline uint64_t hashOf(const KeyHash& hash, const char* keys, const ShuffleWriter::Key& key,
                                              bool isPlaced) {
  const char* const start = keys + key.start;
  return isPlaced ? hash.ofShort(loadBytes<uint64_t>(start), loadBytes<uint64_t>(start + 8))
                  : hash(start, key.header.keySize);
}

}  // namespace

ShuffleWriter::ShuffleWriter(Shuffle& shuffle, size_t workers)
    : shuffle_(shuffle),
      kinds_(shuffle.kinds()),
      budget_(shuffle.bytes() / workers),
      held_(shuffle.newHeld(budget_)),
      table_(kinds_.hash, budget_ >= 32 * Pages::kHugePage),
      judgeAt_(fewKeys(shuffle.runtime())),
      compactAt_(firstCompaction(shuffle.runtime())) {
  keys_.room(kShortKeysBytes);
  keys_.grow(kShortKeysBytes);
}

void ShuffleWriter::refuseLargeKey() { throw Error("a key is larger than 1 GiB"); }

/// A small table is kept sparse, so that a key is nearly always in its first slot.
inline bool ShuffleWriter::isFull(size_t keys) const {
  const size_t slots = table_.slotCount();
  if (slots * sizeof(uint64_t) > budget_ / 16 || slots >= 1 << 18) return keys * 8 > slots * 5;
  return keys * (slots <= kCachedSlots ? 16 : 4) > slots;
}

[[gnu::always_inline]] inline Entry* ShuffleWriter::addEntry(Chain& chain, const Key& key, size_t column) {
  const size_t size = key.header.keySize;
  const char* const from = keys_.data() + key.start;
  char* const to = chain.allocate(kinds_.sizeOf(size, column), held_->pool);
  storeBytes(to, key.header);
  for (size_t at = 0; at < size; at += 8) storeBytes(to + sizeof(Entry) + at, loadBytes<uint64_t>(from + at));
  auto* const entry = reinterpret_cast<Entry*>(to);
  kinds_.construct(*entry, column);
  return entry;
}

inline void* ShuffleWriter::findOrAdd(const Key& key, uint64_t hash, size_t column) {
  const std::string_view bytes(keys_.data() + key.start, key.header.keySize);
  Entry* const entry = table_.findOrAdd(bytes.data(), bytes.size(), hash, [&] {
    HeldEntries& held = *held_;
    ++held.count;
    noteSize(bytes.size());
    return addEntry(kinds_.columns()[column].keepsOrder ? held.unique
                    : held.partitions.empty()
                        ? held.loose
                        : held.partitions[held.partitionOf({bytes, key.header.groupSize}, hash)].entries,
                    key, column);
  });
  if (key.header.marked > entry->marked) entry->marked = 1;
  return entry->state();
}

void ShuffleWriter::locate(std::span<const Key> keys, size_t column, void** states) {
  const Column& kind = kinds_.columns()[column];
  if (unlookedKeys_ != 0 && !kind.keepsOrder && !kind.staysWithGroup) return scatter(keys, column, states);
  while (isFull(table_.size() + keys.size())) table_.doubleSlots();
  const size_t before = table_.size();
  areAllPlaced() ? lookUp<true>(keys, column, states) : lookUp<false>(keys, column, states);
  if (kind.keepsOrder) return;
  lookUps_ += keys.size();
  added_ += table_.size() - before;
}

inline std::array<HashPartition*, Batch::kMostRows> ShuffleWriter::partitionsOf(std::span<const Key> keys) {
  const KeyHash hash = kinds_.hash;
  HashPartition* const partitions = held_->partitions.data();
  std::array<HashPartition*, Batch::kMostRows> places;
  const char* const bytes = keys_.data();
  const bool arePlaced = areAllPlaced();
  for (size_t i = 0; i < keys.size(); ++i)
    places[i] = partitions + HeldEntries::partitionOf(hashOf(hash, bytes, keys[i], arePlaced));
  noteSize(keys_.size());
  held_->count += keys.size();
  unlookedKeys_ -= std::min(unlookedKeys_, keys.size());
  return places;
}

void ShuffleWriter::scatter(std::span<const Key> keys, size_t column, void** states) {
  const auto places = partitionsOf(keys);
  for (size_t i = 0; i < keys.size(); ++i) places[i]->entries.prefetch();
  for (size_t i = 0; i < keys.size(); ++i)
    states[i] =
        reinterpret_cast<char*>(addEntry(places[i]->entries, keys[i], column) + 1) + roundUpTo8(keys[i].header.keySize);
}

bool ShuffleWriter::takesRecords(std::span<const Key> keys) const {
  return unlookedKeys_ != 0 && kinds_.columns()[0].recordWidth != 0 &&
         (areAllPlaced() || std::ranges::all_of(keys, [](const Key& key) {
            return key.header.marked && key.header.keySize <= record::kMostKeyBytes;
          }));
}

void ShuffleWriter::addRecords(std::span<const Key> keys, const Value* values) {
  const size_t emptyEntry = kinds_.sizeOf(0, 0);
  const auto places = partitionsOf(keys);
  for (size_t i = 0; i < keys.size(); ++i) places[i]->records.prefetch();
  keys_.room(record::kSlack);
  const char* const bytes = keys_.data();
  BlockPool& pool = held_->pool;
  held_->recordGrowth += record::withWidth(kinds_.columns()[0].recordWidth, [&](auto width) {
    size_t growth = keys.size() * emptyEntry;
    for (size_t i = 0; i < keys.size(); ++i) {
      const size_t keySize = keys[i].header.keySize;
      Chain& records = places[i]->records;
      char* const start = records.room(record::mostBytes(keySize, width), pool);
      char* to = record::writeKey(start, bytes + keys[i].start, keySize);
      for (size_t value = 0; value < width; ++value) to = packScalar(to, values[value * Batch::kMostRows + i]);
      records.endAt(to);
      growth += roundUpTo8(keySize) - static_cast<size_t>(to - start);
    }
    return growth;
  });
}

/// Each loop but the last has no branch that depends on the table, so the loads of the whole batch are in flight
/// together, and keys that are new cost no mispredictions.
template <bool ArePlaced>
[[gnu::noinline]] void ShuffleWriter::lookUp(std::span<const Key> keys, size_t column, void** states) {
  const char* const bytes = keys_.data();
  const KeyHash hasher = kinds_.hash;
  std::array<uint64_t, Batch::kMostRows> hashes;
  const auto hash = [&](size_t i) { return hashes[i] = hashOf(hasher, bytes, keys[i], ArePlaced); };
  const auto stateOf = [&](Entry * entry, size_t i) __attribute__((always_inline))->void* {
    const size_t size = keys[i].header.keySize;
    const bool found = entry != nullptr && std::bit_cast<uint64_t>(*entry) == std::bit_cast<uint64_t>(keys[i].header) &&
                       entry->hasKey(bytes + keys[i].start, size);
    return found ? reinterpret_cast<char*>(entry + 1) + roundUpTo8(size) : findOrAdd(keys[i], hashes[i], column);
  };
  if (table_.slotCount() <= kCachedSlots) {
    for (size_t i = 0; i < keys.size(); ++i)
      states[i] = stateOf(EntryTable::entryOf(*table_.slots().placeOf(hash(i))), i);
    return;
  }

  const EntryTable::Slots slots = table_.slots();
  for (size_t i = 0; i < keys.size(); ++i) {
    __builtin_prefetch(slots.placeOf(hash(i)), 1);
    __builtin_prefetch(slots.placeOf(hashes[i], 3), 1);
  }
  std::array<uint64_t, 2> noEntry{};
  std::array<char*, Batch::kMostRows> entries;
  for (size_t i = 0; i < keys.size(); ++i) {
    const EntryTable::Slot first = *slots.placeOf(hashes[i]);
    const EntryTable::Slot second = *slots.placeOf(hashes[i], 1);
    const EntryTable::Slot slot = selectIf(EntryTable::mayHold(first, hashes[i]), first, second);
    entries[i] = std::bit_cast<char*>(
        selectIf(EntryTable::mayHold(slot, hashes[i]), slot >> 16, reinterpret_cast<uintptr_t>(noEntry.data())));
    // A typical entry may lie across two cache lines.
    __builtin_prefetch(entries[i], 1);
    __builtin_prefetch(entries[i] + 39, 1);
  }
  std::array<bool, Batch::kMostRows> isOpen;
  for (size_t i = 0; i < keys.size(); ++i) {
    const size_t size = keys[i].header.keySize;
    const char* const key = bytes + keys[i].start;
    char* const held = entries[i] + sizeof(Entry);
    const uint64_t otherHeader = loadBytes<uint64_t>(entries[i]) ^ std::bit_cast<uint64_t>(keys[i].header);
    const size_t last = selectIf(otherHeader == 0, (size - 1) & ~size_t{7}, 0);
    const auto differ = [&](size_t at) { return loadBytes<uint64_t>(held + at) ^ loadBytes<uint64_t>(key + at); };
    uint64_t differing = otherHeader | differ(0) | differ(last);
    for (size_t at = 8; !ArePlaced && at < last; at += 8) differing |= differ(at);
    states[i] = held + last + 8;
    isOpen[i] = differing != 0;
  }
  for (size_t i = 0; i < keys.size(); ++i) {
    if (isOpen[i]) states[i] = findOrAdd(keys[i], hashes[i], column);
  }
}

void ShuffleWriter::settle() {
  keys_.truncate(kShortKeysBytes);
  if (added_ >= judgeAt_) judgeTable();
  makeRoom();
}

/// A table that finds one key in five or more goes on, and grows. Any other is dropped, and after a while a new one is
/// tried: the input may have changed, or have a hot key.
void ShuffleWriter::judgeTable() {
  constexpr size_t kUnlookedForEachLooked = 32;
  const bool isOfUse = 5 * added_ < 4 * lookUps_;
  const size_t few = fewKeys(shuffle_.runtime());
  lookUps_ = added_ = 0;
  judgeAt_ = isOfUse ? table_.size() : few;
  if (isOfUse) return;
  startEpoch();
  if (held_->partitions.empty()) held_->scatter();
  unlookedKeys_ = kUnlookedForEachLooked * few;
}

void ShuffleWriter::startEpoch() {
  ++epoch_;
  table_.clear(EntryTable::kFewestSlots);
}

inline Entry& ShuffleWriter::addUnique(std::string_view head, size_t column, std::string_view detail,
                                       size_t groupSize) {
  const bool hasColumn = head.size() == groupSize && !(detail.empty() && column == 0);
  const size_t size = head.size() + (hasColumn ? EntryKey::kColumnBytes : 0) + detail.size();
  checkKeySize(size);
  noteSize(size);
  char* const start = held_->unique.allocate(kinds_.sizeOf(size, column), held_->pool);
  storeBytes(start + roundUpTo8(size), uint64_t{0});
  storeBytes(start, Entry::headerOf(size, groupSize, false));
  char* to = start + sizeof(Entry);
  to += head.copy(to, head.size());
  if (hasColumn) storeBytes(std::exchange(to, to + EntryKey::kColumnBytes), EntryKey::encodedColumn(column));
  detail.copy(to, detail.size());
  ++held_->count;
  Entry& entry = *reinterpret_cast<Entry*>(start);
  kinds_.construct(entry, column);
  return entry;
}

void ShuffleWriter::append(std::string_view group, size_t column, std::string_view detail) {
  addUnique(group, column, detail, group.size());
  makeRoom();
}

void ShuffleWriter::restore(const EntryKey& key, bool marked, Value savedState) {
  const size_t suffix = key.bytes.size() - key.groupSize;
  if (key.groupSize == 0 || key.groupSize > key.bytes.size() || suffix == 1 || key.column() >= kinds_.columns().size())
    ByteReader::fail();
  Entry& entry = addUnique(key.bytes, key.column(), {}, key.groupSize);
  entry.marked = marked;
  if (const StateStorage* type = kinds_.columns()[key.column()].type) {
    type->load(entry.state(), savedState);
    heapBytes_ += static_cast<ptrdiff_t>(type->heapBytes(entry.state()));
  }
  makeRoom();
}

void ShuffleWriter::revisitNew(const std::function<ptrdiff_t(Entry&)>& visit) {
  const std::span<EntryBlock> blocks = held_->unique.blocks();
  for (auto [block, offset] = revisited_; block < blocks.size(); ++block, offset = 0) {
    forEachEntry(kinds_, blocks[block].start + offset, blocks[block].end,
                 [&](Entry& entry, size_t /*size*/) { heapBytes_ += visit(entry); });
    revisited_ = {block, blocks[block].size()};
  }
}

void ShuffleWriter::forgetKeys() {
  if (table_.size() != 0) table_.clear(table_.slotCount());
}

/// With what it takes to grow the table, which needs the old one too, or else to sort the entries.
inline size_t ShuffleWriter::usedBytes() const {
  const size_t tables = table_.bytes() * (isFull(table_.size() + Batch::kMostRows) ? 3 : 1);
  return held_->pool.usedBytes() + held_->recordGrowth + held_->values.usedBytes() +
         static_cast<size_t>(std::max<ptrdiff_t>(heapBytes_, 0)) +
         std::max(tables, held_->count * EntrySorter::kBytesPerEntry) + Shuffle::kCopiesOfEntry * largestEntry_;
}

void ShuffleWriter::makeRoom() {
  const bool isOver = usedBytes() > budget_;
  if (!held_->partitions.empty() && (isOver || held_->pool.usedBytes() > compactAt_)) {
    startEpoch();
    heapBytes_ += held_->compact(isOver);
    compactAt_ = std::max(2 * held_->pool.usedBytes(), firstCompaction(shuffle_.runtime()));
  }
  if (isOver && held_->count != 0 && usedBytes() > budget_ / 4 * 3) spill();
}

void ShuffleWriter::spill() {
  if (file_ == nullptr) file_ = std::make_shared<File>(File::temporary(shuffle_.runtime().tempDir));
  startEpoch();
  heapBytes_ = 0;
  revisited_ = {};
  runs_.push_back(shuffle_.spill(std::exchange(held_, shuffle_.newHeld(budget_)), budget_, file_));
  if (unlookedKeys_ != 0) held_->scatter();
  for (uint64_t count = ++spills_; count % kFanIn == 0; count /= kFanIn) {
    Shuffle::Runs last(std::make_move_iterator(runs_.end() - kFanIn), std::make_move_iterator(runs_.end()));
    runs_.resize(runs_.size() - kFanIn);
    runs_.push_back(shuffle_.mergeRuns(std::move(last), budget_, file_));
  }
}

void ShuffleWriter::finish() {
  // A worker that has spilled before does so now, beside the others.
  if (!runs_.empty() && held_->count != 0) spill();
  startEpoch();
  shuffle_.add(std::move(held_), std::move(runs_), largestEntry_);
}

}  // namespace mapfold
