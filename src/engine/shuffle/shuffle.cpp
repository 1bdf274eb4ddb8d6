#include "engine/shuffle/shuffle.hpp"

#include <algorithm>
#include <bit>
#include <random>

namespace mapfold {
namespace {

constexpr size_t kFirstSlots = 1024;
constexpr uint32_t kSampleOneIn = 64;
/// So many spilled runs of one size are merged into one, which bounds the buffers of the last merge.
constexpr uint64_t kFanIn = 32;

uint64_t randomWord() {
  // Opening the device takes longer than a small shuffle does.
  thread_local std::mt19937_64 words(std::random_device{}());
  return words();
}

/// Both keys are followed by zeros up to a multiple of 8 bytes.
[[gnu::always_inline]] inline bool sameWords(const char* left, const char* right, size_t size) {
  const auto differ = [&](size_t at) { return loadBytes<uint64_t>(left + at) ^ loadBytes<uint64_t>(right + at); };
  uint64_t differing = differ(0) | differ((size - 1) & ~size_t{7});
  for (size_t at = 8; at + 8 < size; at += 8) differing |= differ(at);
  return differing == 0;
}

/// The key is followed by 8 zeros. Both factors of each product hold a secret, so nobody can prepare keys that collide.
[[gnu::always_inline]] inline uint32_t hashOf(const char* key, size_t size, uint64_t seed, uint64_t otherSeed) {
  const auto mix = [otherSeed](uint64_t first, uint64_t second) {
    const Uint128 product = Uint128{first ^ otherSeed} * second;
    return static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64);
  };
  uint64_t state = seed + size;
  for (; size > 16; key += 16, size -= 16) state = mix(loadBytes<uint64_t>(key), loadBytes<uint64_t>(key + 8) ^ state);
  const uint64_t last = mix(loadBytes<uint64_t>(key), loadBytes<uint64_t>(key + std::min<size_t>(size, 8)) ^ state);
  return static_cast<uint32_t>(last * 0x9e3779b97f4a7c15 >> 32);
}

}  // namespace

void Shuffle::addRuns(std::vector<std::unique_ptr<Run>> runs, size_t largestEntry) {
  const std::lock_guard lock(mutex_);
  largestEntry_ = std::max(largestEntry_, largestEntry);
  std::ranges::move(runs, std::back_inserter(runs_));
}

std::vector<KeyRange> Shuffle::partition() const {
  // A range's output waits in memory for its turn, so ranges are small. But each opens every run, so not too small.
  const uint64_t target = std::min<uint64_t>(16 * runtime_.chunkBytes, runtime_.bufferBytes());
  std::vector<Run::Sample> samples;
  for (const auto& run : runs_) run->sample(target / 4 + 1, samples);
  std::ranges::sort(samples, {}, &Run::Sample::group);
  std::vector<KeyRange> ranges(1);
  uint64_t bytes = 0;
  size_t count = 0;
  for (const Run::Sample& sample : samples) {
    bytes += sample.bytes;
    if (++count < 3 * runs_.size() || bytes < target || sample.group == ranges.back().low) continue;
    ranges.back().high = sample.group;
    ranges.push_back({sample.group, ""});
    bytes = count = 0;
  }
  return ranges;
}

MergedEntries Shuffle::merge(std::span<const std::unique_ptr<Run>> runs, const KeyRange& range) const {
  const size_t bufferBytes = std::clamp<size_t>(runtime_.bufferBytes() / (runs.size() + 1), 1 << 10, 32 << 10);
  std::vector<std::unique_ptr<RunCursor>> cursors;
  for (const auto& run : runs) cursors.push_back(run->open(range, bufferBytes));
  return {columns_, std::move(cursors)};
}

ShuffleWriter::ShuffleWriter(Shuffle& shuffle, size_t workers)
    : shuffle_(shuffle),
      budget_(std::min(shuffle.bytes() / workers, EntryStore::kMaxBytes)),
      seeds_{randomWord(), randomWord()},
      entries_(std::in_place, shuffle.columns(), budget_),
      novelty_(shuffle.columns().size()) {
  keys_.room(kShortKeysBytes);
  keys_.grow(kShortKeysBytes);
  resizeTable(kFirstSlots);
}

/// A small table is kept sparse, so that a key is nearly always in its first slot.
inline bool ShuffleWriter::isFull(size_t keys) const {
  const size_t slots = slots_.size();
  if (slots * sizeof(uint64_t) > budget_ / 16 || slots >= 1 << 19) return keys * 8 > slots * 5;
  return keys * (slots <= kCachedSlots ? 16 : 4) > slots;
}

void ShuffleWriter::refuseLargeKey() { throw Error("a key is larger than 1 GiB"); }

inline void* ShuffleWriter::findOrAdd(const Key& key, uint32_t hash, size_t column) {
  const char* const bytes = keys_.data() + key.start;
  const size_t size = key.header.keySize;
  Entry* entry = nullptr;
  for (size_t index = hash >> slotShift_;; index = (index + 1) & (slots_.size() - 1)) {
    const uint64_t slot = slots_[index];
    if (slot == 0) {
      const EntryStore::Ref ref = entries_->add({{bytes, size}, key.header.groupSize}, column);
      slots_[index] = uint64_t{hash} << 32 | (ref + 1);
      ++indexed_;
      noteSize(size);
      entry = &(*entries_)[ref];
      break;
    }
    if (slot >> 32 != hash) continue;
    entry = &(*entries_)[static_cast<EntryStore::Ref>(slot - 1)];
    if (entry->keySize == size && sameWords(entry->keyData(), bytes, size)) break;
  }
  if (key.header.marked) *entry = Entry::headerOf(size, key.header.groupSize, true);
  return entry->state();
}

void ShuffleWriter::locate(std::span<const Key> keys, size_t column, void** states) {
  constexpr size_t kLargeTable = 256 << 10;
  constexpr size_t kWindow = 4 << 10;
  while (isFull(indexed_ + keys.size())) resizeTable(2 * slots_.size());
  Novelty& novelty = novelty_[column];
  if (indexed_ < kLargeTable || novelty.decided || shuffle_.columns()[column].keepsOrder)
    return locateAll(keys, column, states);
  const size_t before = indexed_;
  novelty.sampling ? locateSample(keys, column, states) : locateAll(keys, column, states);
  const size_t weight = novelty.sampling ? kSampleOneIn : 1;
  novelty.keys += keys.size();
  novelty.added += (indexed_ - before) * weight;
  if (novelty.keys < kWindow * weight) return;
  const bool mostlyNew = novelty.added * 100 > novelty.keys * (novelty.sampling ? 85 : 97);
  novelty = {.sampling = mostlyNew, .decided = !mostlyNew};
}

void ShuffleWriter::locateSample(std::span<const Key> keys, size_t column, void** states) {
  for (size_t i = 0; i < keys.size(); ++i) {
    const Key& key = keys[i];
    const std::string_view bytes(keys_.data() + key.start, key.header.keySize);
    if (const uint32_t hash = hashOf(bytes.data(), bytes.size(), seeds_[0], seeds_[1]); hash % kSampleOneIn == 0) {
      states[i] = findOrAdd(key, hash, column);
    } else {
      Entry& entry = (*entries_)[entries_->add({bytes, key.header.groupSize}, column)];
      entry = key.header;
      states[i] = entry.state();
    }
  }
}

/// Each loop but the last has no branch that depends on the table, so the loads of the whole batch are in flight
/// together, and keys that are new cost no mispredictions.
void ShuffleWriter::locateAll(std::span<const Key> keys, size_t column, void** states) {
  const char* const bytes = keys_.data();
  const uint64_t* const slots = slots_.data();
  const int shift = slotShift_;
  const uint64_t seed = seeds_[0];
  const uint64_t otherSeed = seeds_[1];
  std::array<uint32_t, Batch::kMostRows> hashes;
  const auto hash = [&](size_t i) {
    return hashes[i] = hashOf(bytes + keys[i].start, keys[i].header.keySize, seed, otherSeed);
  };
  const auto holds = [&](const Entry* entry, size_t i) {
    return std::bit_cast<uint64_t>(*entry) == std::bit_cast<uint64_t>(keys[i].header) &&
           sameWords(entry->keyData(), bytes + keys[i].start, keys[i].header.keySize);
  };
  const auto stateOf = [&](Entry* entry, size_t i) {
    return reinterpret_cast<char*>(entry + 1) + roundUpTo8(keys[i].header.keySize);
  };

  if (slots_.size() <= kCachedSlots) {
    for (size_t i = 0; i < keys.size(); ++i) {
      const uint64_t slot = slots[hash(i) >> shift];
      Entry* entry = slot != 0 ? &(*entries_)[static_cast<EntryStore::Ref>(slot - 1)] : nullptr;
      states[i] = entry != nullptr && holds(entry, i) ? stateOf(entry, i) : findOrAdd(keys[i], hashes[i], column);
    }
    return;
  }

  for (size_t i = 0; i < keys.size(); ++i) {
    const size_t index = hash(i) >> shift;
    __builtin_prefetch(slots + index, 1);
    __builtin_prefetch(slots + std::min(index + 3, slots_.size() - 1), 1);
  }
  std::array<EntryStore::Ref, Batch::kMostRows> refs;
  std::array<Batch::Row, Batch::kMostRows + 1> likely;
  std::array<Batch::Row, Batch::kMostRows + 1> others;
  size_t likelyCount = 0;
  size_t otherCount = 0;
  for (size_t i = 0, mask = slots_.size() - 1; i < keys.size(); ++i) {
    const size_t index = hashes[i] >> shift;
    const uint64_t slot = slots[(index + (slots[index] >> 32 != hashes[i] ? 1 : 0)) & mask];
    const size_t found = static_cast<size_t>(slot >> 32 == hashes[i]) & static_cast<size_t>(slot != 0);
    refs[i] = static_cast<EntryStore::Ref>(slot - 1);
    likely[likelyCount] = others[otherCount] = static_cast<Batch::Row>(i);
    likelyCount += found;
    otherCount += 1 - found;
  }
  const EntryStore& entries = *entries_;
  for (const size_t i : std::span(likely).first(likelyCount)) EntryStore::prefetch(&entries[refs[i]]);
  for (const size_t i : std::span(others).first(otherCount)) states[i] = findOrAdd(keys[i], hashes[i], column);
  for (const size_t i : std::span(likely).first(likelyCount)) {
    Entry* entry = &entries[refs[i]];
    states[i] = holds(entry, i) ? stateOf(entry, i) : findOrAdd(keys[i], hashes[i], column);
  }
}

void ShuffleWriter::settle() {
  keys_.truncate(kShortKeysBytes);
  // Growing needs the old table and the new one at once.
  spillIfFull(isFull(indexed_ + Batch::kMostRows) ? 2 * table_.size() : 0);
}

void ShuffleWriter::append(std::string_view group, size_t column, std::string_view detail) {
  head_.clear();
  head_.append(group);
  EntryKey::appendColumn(head_, column);
  checkKeySize(head_.size() + detail.size());
  noteSize(head_.size() + detail.size());
  entries_->add(head_.view(), detail, group.size(), column);
  spillIfFull();
}

void ShuffleWriter::restore(const EntryKey& key, bool marked, Value savedState) {
  const size_t suffix = key.bytes.size() - key.groupSize;
  if (key.groupSize > key.bytes.size() || suffix == 1 || key.column() >= shuffle_.columns().size()) ByteReader::fail();
  checkKeySize(key.bytes.size());
  Entry& entry = (*entries_)[entries_->add(key.bytes, {}, key.groupSize, key.column())];
  entry.marked = marked;
  if (const StateStorage* type = shuffle_.columns()[key.column()].type) {
    type->load(entry.state(), savedState);
    heapBytes_ += static_cast<ptrdiff_t>(type->heapBytes(entry.state()));
  }
  spillIfFull();
}

void ShuffleWriter::revisitNew(const std::function<ptrdiff_t(Entry&)>& visit) {
  entries_->forEach([&](EntryStore::Ref /*ref*/, Entry& entry) { heapBytes_ += visit(entry); }, revisited_);
  revisited_ = entries_->mark();
}

void ShuffleWriter::forgetKeys() {
  if (std::exchange(indexed_, 0) != 0) std::ranges::fill(slots_, 0);
}

/// Slots are in the order of their hashes, so this reads and writes memory in order.
[[gnu::noinline]] void ShuffleWriter::resizeTable(size_t slots) {
  const Pages old = std::exchange(table_, Pages(slots * sizeof(uint64_t)));
  slots_ = table_.as<uint64_t>();
  slotShift_ = 32 - std::countr_zero(slots);
  for (const uint64_t slot : old.as<uint64_t>()) {
    if (slot == 0) continue;
    size_t index = slot >> 32 >> slotShift_;
    while (slots_[index] != 0) index = (index + 1) & (slots - 1);
    slots_[index] = slot;
  }
}

size_t ShuffleWriter::usedBytes() const {
  return entries_->bytes() + static_cast<size_t>(std::max<ptrdiff_t>(heapBytes_, 0));
}

void ShuffleWriter::spillIfFull(size_t comingBytes) {
  // The table is freed before the entries are sorted.
  const size_t workingBytes = std::max(table_.size() + comingBytes, entries_->count() * SortedEntries::kBytesPerEntry);
  if (entries_->count() == 0 ||
      (usedBytes() + workingBytes + Shuffle::kCopiesOfEntry * largestEntry_ <= budget_ && !entries_->full()))
    return;
  if (file_ == nullptr) file_ = std::make_shared<File>(File::temporary(shuffle_.runtime().tempDir));
  {
    const std::unique_ptr<Run> sorted = takeRun();
    runs_.push_back(writeRun({&sorted, 1}));
  }
  resizeTable(kFirstSlots);
  for (uint64_t count = ++spills_; count % kFanIn == 0; count /= kFanIn) {
    std::unique_ptr<Run> merged = writeRun(std::span(runs_).last(kFanIn));
    runs_.resize(runs_.size() - kFanIn);
    runs_.push_back(std::move(merged));
  }
}

std::unique_ptr<Run> ShuffleWriter::takeRun() {
  table_ = Pages();
  indexed_ = 0;
  std::ranges::fill(novelty_, Novelty());
  revisited_ = {};
  auto run =
      makeMemoryRun(std::move(*entries_), static_cast<uint64_t>(std::max<ptrdiff_t>(std::exchange(heapBytes_, 0), 0)));
  entries_.emplace(shuffle_.columns(), budget_);
  return run;
}

std::unique_ptr<Run> ShuffleWriter::writeRun(std::span<const std::unique_ptr<Run>> sources) {
  MergedEntries entries = shuffle_.merge(sources, {});
  return writeDiskRun(shuffle_.columns(), entries, file_, shuffle_.runtime().interrupt);
}

void ShuffleWriter::finish() {
  if (entries_->count() != 0) runs_.push_back(takeRun());
  shuffle_.addRuns(std::move(runs_), largestEntry_);
}

}  // namespace mapfold
