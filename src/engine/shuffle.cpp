#include "engine/shuffle.hpp"

#include <algorithm>
#include <bit>
#include <random>

#include "value/failure.hpp"
#include "value/values.hpp"

namespace mapfold {
namespace {

constexpr size_t kFirstSlots = 1024;
/// So many spilled runs of one size are merged into one, which bounds the buffers of the last merge.
constexpr uint64_t kFanIn = 32;

uint64_t randomWord() {
  std::random_device device;
  return uint64_t{device()} << 32 | device();
}

bool sameWords(const char* left, const char* right, size_t size) {
  uint64_t differing = 0;
  for (size_t at = 0; at < size; at += 8) differing |= loadBytes<uint64_t>(left + at) ^ loadBytes<uint64_t>(right + at);
  return differing == 0;
}

[[gnu::always_inline]] inline void checkKeySize(size_t size) {
  if (size >= Entry::kMaxKeyBytes) [[unlikely]]
    throw Error("a key is larger than 1 GiB");
}

}  // namespace

void Shuffle::addRuns(std::vector<std::unique_ptr<Run>> runs) {
  const std::lock_guard lock(mutex_);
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
      budget_(std::min(shuffle.runtime().groupBytes(workers), EntryStore::kMaxBytes)),
      seeds_{randomWord(), randomWord()},
      queue_(kBatch + shuffle.columns().size() + 1),
      additions_(queue_.size()),
      additionColumns_(queue_.size()),
      entries_(std::in_place, shuffle.columns(), budget_) {
  resizeTable(kFirstSlots);
}

Value ShuffleWriter::keep(Value value) { return deepCopy(value, values_); }

/// The key is followed by 8 zeros.
inline uint32_t ShuffleWriter::hashOf(std::string_view key) const {
  const auto wordAt = [&key](size_t at) { return loadBytes<uint64_t>(key.data() + at); };
  uint64_t state = seeds_[0] + key.size();
  size_t at = 0;
  for (; at + 16 < key.size(); at += 16) state = mix(wordAt(at), wordAt(at + 8) ^ state);
  return finishHash(state, wordAt(at), wordAt(at + 8) & (0 - static_cast<uint64_t>(at + 8 < key.size())));
}

inline Entry& ShuffleWriter::findOrAdd(const Queued& item) {
  const char* key = keys_.data() + item.keyStart;
  size_t index = item.hash >> slotShift_;
  for (; slots_[index] != 0; index = (index + 1) & (slots_.size() - 1)) {
    if (slots_[index] >> 32 != item.hash) continue;
    Entry& entry = (*entries_)[static_cast<EntryStore::Ref>(slots_[index] - 1)];
    if (entry.keySize == item.keySize && sameWords(entry.keyData(), key, item.keySize)) return entry;
  }
  checkKeySize(item.keySize);
  const EntryStore::Ref ref = entries_->add({{key, item.keySize}, item.groupSize}, additionColumns_[item.addition]);
  slots_[index] = uint64_t{item.hash} << 32 | (ref + 1);
  ++indexed_;
  return (*entries_)[ref];
}

void ShuffleWriter::flush() {
  const std::span<Queued> queue(queue_.data(), std::exchange(queued_, 0));
  const size_t added = std::exchange(added_, 0);
  while ((indexed_ + queue.size()) * 8 > slots_.size() * (slots_.size() <= kCachedSlots ? 2 : 5))
    resizeTable(2 * slots_.size());

  for (Queued& item : queue) {
    if (!item.hashed) item.hash = hashOf({keys_.data() + item.keyStart, item.keySize});
  }
  if (slots_.size() > kCachedSlots) {
    for (const Queued& item : queue) __builtin_prefetch(&slots_[item.hash >> slotShift_], 1);
    for (const Queued& item : queue) {
      // With no branch on what the slot holds, the loads of the whole batch are in flight together.
      const uint64_t slot = slots_[item.hash >> slotShift_];
      const auto ref =
          static_cast<EntryStore::Ref>((slot - 1) & (0 - static_cast<uint64_t>(slot >> 32 == item.hash && slot != 0)));
      if (indexed_ != 0) entries_->prefetch(ref);
    }
  }
  for (const Queued& item : queue) {
    Entry& entry = findOrAdd(item);
    if (item.marked && !entry.marked) entry.marked = true;
    additions_[item.addition].state = entry.state();
  }
  applyAdditions(added);
  keys_.clear();
  values_.reset();

  // Growing needs the old table and the new one at once.
  const bool growsNext = (indexed_ + queue_.size()) * 8 > slots_.size() * 5;
  spillIfFull(growsNext ? 2 * table_.size() : 0);
}

void ShuffleWriter::applyAdditions(size_t count) {
  for (size_t start = 0, end = 0; start < count; start = end) {
    while (end < count && additionColumns_[end] == additionColumns_[start]) ++end;
    const Column& column = shuffle_.columns()[additionColumns_[start]];
    size_t done = 0;
    try {
      if (column.type != nullptr) heapBytes_ += column.type->add({&additions_[start], end - start}, done);
    } catch (...) {
      const Origin& origin = additions_[start + done].origin;
      rethrowAt(origin.locator != nullptr ? origin.place().toString() : "", column.functor);
    }
  }
}

Entry& ShuffleWriter::addUnindexed(size_t groupSize, size_t column) {
  const size_t size = keys_.size();
  checkKeySize(size);
  keys_.appendRaw(uint64_t{0});
  keys_.clear();
  return (*entries_)[entries_->add({{keys_.data(), size}, groupSize}, column)];
}

void ShuffleWriter::append(std::string_view group, size_t column, std::string_view detail) {
  if (added_ != 0) flush();
  keys_.append(group);
  EntryKey::appendColumn(keys_, column);
  keys_.append(detail);
  addUnindexed(group.size(), column);
  spillIfFull();
}

void ShuffleWriter::restore(const EntryKey& key, bool marked, Value savedState) {
  if (added_ != 0) flush();
  const size_t suffix = key.bytes.size() - key.groupSize;
  if (key.groupSize > key.bytes.size() || suffix == 1 || key.column() >= shuffle_.columns().size()) ByteReader::fail();
  keys_.append(key.bytes);
  Entry& entry = addUnindexed(key.groupSize, key.column());
  entry.marked = marked;
  if (const StateType* type = shuffle_.columns()[key.column()].type) {
    type->load(entry.state(), savedState);
    heapBytes_ += static_cast<ptrdiff_t>(type->heapBytes(entry.state()));
  }
  spillIfFull();
}

void ShuffleWriter::revisitNew(const std::function<ptrdiff_t(Entry&)>& visit) {
  flush();
  entries_->forEach([&](EntryStore::Ref /*ref*/, Entry& entry) { heapBytes_ += visit(entry); }, revisited_);
  revisited_ = entries_->mark();
}

void ShuffleWriter::forgetKeys() {
  if (std::exchange(indexed_, 0) != 0) std::ranges::fill(slots_, 0);
}

/// Slots are in the order of their hashes, so this reads and writes memory in order.
void ShuffleWriter::resizeTable(size_t slots) {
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
  if (entries_->count() == 0 || (usedBytes() + workingBytes <= budget_ && !entries_->full())) return;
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
  flush();
  if (entries_->count() != 0) runs_.push_back(takeRun());
  shuffle_.addRuns(std::move(runs_));
}

}  // namespace mapfold
