#include "engine/lookup/foreign_table.hpp"

#include <algorithm>
#include <atomic>
#include <optional>

#include "engine/exec/pass.hpp"
#include "engine/exec/spool.hpp"
#include "engine/exec/step.hpp"
#include "engine/shuffle/shuffle_writer.hpp"
#include "value/packed.hpp"

namespace mapfold {
namespace {

constexpr size_t kWriteBytes = 256 << 10;

class RecordStep final : public Step {
 public:
  explicit RecordStep(ForeignTable::Hasher hasher) : hasher_(std::move(hasher)) {}

  void sample(Value /*document*/, DocumentSink& /*next*/) override {}
  bool take(const Batch& batch, DocumentSink& next) override {
    arena_.reset();
    for (const size_t row : batch.rows) {
      hashes_.clear();
      hasher_(batch, row, arena_, hashes_);
      if (hashes_.size() > 1) {
        std::ranges::sort(hashes_);
        hashes_.erase(std::unique(hashes_.begin(), hashes_.end()), hashes_.end());
      }
      if (!hashes_.empty()) records_.add(hashes_, [&](Buffer& out) { pack(out, batch.slot(row, 0)); });
    }
    return records_.passOn(next);
  }

 private:
  ForeignTable::Hasher hasher_;
  ForeignTable::Records records_;
  Arena arena_;
  std::vector<uint64_t> hashes_;
};

}  // namespace

bool ForeignTable::Records::passOn(DocumentSink& next) {
  const std::array parts = {Value::fromBytes(Type::Binary, slots_.view()),
                            Value::fromBytes(Type::Binary, bytes_.view())};
  const bool more = bytes_.empty() || builder_.readChunk(next, [&] { builder_.add(Value::arrayOf(parts), 0); });
  slots_.clear();
  bytes_.clear();
  return more;
}

/// Takes the records in input order, on one thread at a time.
class ForeignTable::Filler {
 public:
  Filler(ForeignTable& table, const Runtime& runtime, size_t budget)
      : table_(table),
        runtime_(runtime),
        unsorted_(std::min<size_t>(budget / 6, sizeof(Slot) << 31)),
        shuffle_(runtime, {Column()}, budget / 2) {
    table.documents_ = Pages(budget / 2);
  }

  void take(std::string_view slots, std::string_view records) {
    for (ByteReader in(slots); !in.atEnd();) addSlot({in.raw<uint64_t>(), bytes_ + in.raw<Ref>()});
    addRecords(records);
  }

  void finish() {
    table_.endRef_ = bytes_;
    if (table_.documentFile_.isOpen()) table_.documentFile_.write(pending_.view());
    if (!writer_) return fillBuckets();
    writer_->finish();
    writeSlots();
  }

 private:
  void addRecords(std::string_view records) {
    bytes_ += records.size();
    if (bytes_ <= table_.documents_.size()) {
      records.copy(table_.documents_.data() + std::exchange(table_.memoryBytes_, bytes_), records.size());
      return;
    }
    if (!table_.documentFile_.isOpen()) table_.documentFile_ = File::temporary(runtime_.tempDir);
    pending_.append(records);
    if (pending_.size() < kWriteBytes) return;
    table_.documentFile_.write(pending_.view());
    pending_.clear();
  }

  void addSlot(Slot slot) {
    const std::span<Slot> slots = unsorted_.as<Slot>();
    if (table_.slotCount_ >= slots.size() || slot.ref >> (64 - kTagBits) != 0) return spillSlot(slot);
    slots[table_.slotCount_++] = slot;
  }

  [[gnu::noinline]] void spillSlot(Slot slot) {
    const auto append = [this](Slot each) {
      const Slot key{__builtin_bswap64(each.hash), __builtin_bswap64(each.ref)};
      writer_->append({reinterpret_cast<const char*>(&key), sizeof key}, 0, {});
    };
    if (!writer_) {
      writer_.emplace(shuffle_, 1);
      std::ranges::for_each(unsorted_.as<Slot>().first(table_.slotCount_), append);
      unsorted_ = Pages();
    }
    append(slot);
    ++table_.slotCount_;
  }

  /// Each worker looks through all slots, for those of its own range of buckets.
  void fillBuckets() {
    constexpr size_t kSlotsPerBucket = 3;  // so that one in thirty finds its bucket too full
    constexpr size_t kMostWorkers = 8;
    constexpr size_t kSlotsPerWorker = 32 << 10;
    const size_t buckets = table_.bucketCount_ = table_.slotCount_ / kSlotsPerBucket + 1;
    table_.buckets_ = Pages(buckets * sizeof(Bucket));
    table_.more_ = Pages((table_.slotCount_ + 1) * sizeof(uint64_t));
    const size_t workers = workersFor(runtime_, std::min(table_.slotCount_ / kSlotsPerWorker, kMostWorkers));
    std::atomic<size_t> started = 0;
    runWorkers(workers, [&] {
      const size_t own = started++;
      placeMore(fillBuckets(buckets * own / workers, buckets * (own + 1) / workers));
    });
  }

  static uint64_t wordOf(Slot slot) { return slot.ref << kTagBits | (slot.hash & kTagMask); }

  /// Returns the numbers of the slots that did not fit.
  std::vector<uint32_t> fillBuckets(size_t from, size_t to) const {
    constexpr size_t kAtOnce = 256;
    const std::span<const Slot> all = unsorted_.as<Slot>().first(table_.slotCount_);
    Bucket* const buckets = table_.buckets_.as<Bucket>().data();
    std::vector<uint32_t> more;
    std::array<uint32_t, kAtOnce> own;
    for (size_t start = 0; start < all.size(); start += kAtOnce) {
      size_t count = 0;
      for (size_t i = start; i < std::min(start + kAtOnce, all.size()); ++i) {
        own[count] = static_cast<uint32_t>(i);
        count += table_.bucketOf(all[i].hash) - from < to - from ? 1 : 0;
      }
      for (const uint32_t i : std::span(own).first(count))
        __builtin_prefetch(buckets + table_.bucketOf(all[i].hash), 1);
      for (const uint32_t i : std::span(own).first(count)) {
        Bucket& bucket = buckets[table_.bucketOf(all[i].hash)];
        const size_t place = bucket.count++;
        place < Bucket::kSlots ? void(bucket.slots[place] = wordOf(all[i])) : more.push_back(i);
      }
    }
    return more;
  }

  /// Each bucket's are written from their end.
  void placeMore(const std::vector<uint32_t>& more) {
    auto end = moreUsed_.fetch_add(static_cast<uint32_t>(more.size()));
    for (auto at = more.rbegin(); at != more.rend(); ++at) {
      const Slot slot = unsorted_.as<Slot>()[*at];
      Bucket& bucket = table_.buckets_.as<Bucket>()[table_.bucketOf(slot.hash)];
      if (bucket.firstOfMore == 0) bucket.firstOfMore = end += bucket.count - static_cast<uint32_t>(Bucket::kSlots);
      table_.more_.as<uint64_t>()[--bucket.firstOfMore] = wordOf(slot);
    }
  }

  void writeSlots() {
    table_.slotFile_ = File::temporary(runtime_.tempDir);
    pending_.clear();
    size_t count = 0;
    for (MergedEntries entries = shuffle_.read(); !entries.atEnd(); ++count) {
      ByteReader key(entries.take().key.group());
      const Slot slot{key.bigEndian(), key.bigEndian()};
      if (count % kSlotsPerPage == 0) table_.firstSlots_.push_back(slot);
      pending_.appendRaw(slot);
      if (pending_.size() < kWriteBytes && !entries.atEnd()) continue;
      runtime_.interrupt.check();
      table_.slotFile_.write(pending_.view());
      pending_.clear();
    }
  }

  ForeignTable& table_;
  const Runtime& runtime_;
  uint64_t bytes_ = 0;
  Buffer pending_;
  Pages unsorted_;
  /// Zero stands for a bucket that has no place yet.
  std::atomic<uint32_t> moreUsed_ = 1;
  Shuffle shuffle_;
  std::optional<ShuffleWriter> writer_;
};

ForeignTable::ForeignTable(PlanRun& run, std::unique_ptr<Source> records, size_t budget) {
  Filler filler(*this, run.runtime, budget);
  Arena arena;
  const auto take = [&](std::string_view bytes, uint64_t /*documents*/) {
    Place place;
    for (ByteReader in(bytes); !in.atEnd(); arena.reset()) {
      const Value parts = decodeDocument(in, arena, place);
      filler.take(parts[0].bytes(), parts[1].bytes());
    }
  };
  writeInOrder(run, *std::exchange(records, nullptr), {Output::Encoding::Packed, take});
  filler.finish();
}

ForeignTable::ForeignTable(PlanRun& run, std::unique_ptr<Source> source, const std::function<Hasher()>& makeHasher,
                           size_t budget)
    : ForeignTable(run,
                   throughSteps(run, std::move(source),
                                [&](const Locator&) { return std::make_unique<RecordStep>(makeHasher()); }),
                   budget) {}

void ForeignTable::findSingles(std::span<const uint64_t> hashes, Ref* refs) const {
  if (slotFile_.isOpen()) return void(std::fill_n(refs, hashes.size(), kUnknown));
  const Bucket* const buckets = buckets_.as<Bucket>().data();
  const uint64_t usualEnd = std::min<uint64_t>(endRef_ / (slotCount_ + 1), 63);
  for (const uint64_t hash : hashes) __builtin_prefetch(buckets + bucketOf(hash));
  for (const uint64_t hash : hashes) {
    // An empty slot has no odd tag, so all can be tested with no branch.
    const Bucket& bucket = buckets[bucketOf(hash)];
    size_t count = bucket.count > Bucket::kSlots ? 2 : 0;
    uint64_t found = 0;
    for (const uint64_t slot : bucket.slots) {
      const auto hit = static_cast<uint64_t>(((slot ^ hash) & kTagMask) == 0);
      count += hit;
      found |= slot & (0 - hit);
    }
    const Ref ref = found >> kTagBits;
    __builtin_prefetch(documents_.data() + std::min(ref, memoryBytes_));
    __builtin_prefetch(documents_.data() + std::min(ref + usualEnd, memoryBytes_));
    *refs++ = count == 1 ? ref : count == 0 ? kNone : kUnknown;
  }
}

std::array<std::span<const uint64_t>, 2> ForeignTable::slotsOf(const Bucket& bucket) const {
  const size_t inside = std::min<size_t>(bucket.count, Bucket::kSlots);
  return {std::span(bucket.slots).first(inside),
          more_.as<uint64_t>().subspan(bucket.firstOfMore, bucket.count - inside)};
}

std::vector<ForeignTable::Slot> ForeignTable::readPage(size_t page) const {
  std::vector<Slot> slots(std::min(kSlotsPerPage, slotCount_ - page * kSlotsPerPage));
  slotFile_.readAt(page * kSlotsPerPage * sizeof(Slot), reinterpret_cast<char*>(slots.data()),
                   slots.size() * sizeof(Slot));
  return slots;
}

ForeignTable::Ref ForeignTable::findFrom(Slot first, size_t most, std::vector<Ref>& refs) const {
  if (!slotFile_.isOpen()) {
    for (const std::span<const uint64_t> slots : slotsOf(buckets_.as<Bucket>()[bucketOf(first.hash)])) {
      for (auto at = std::ranges::lower_bound(slots, first.ref << kTagBits); at != slots.end(); ++at) {
        if (((*at ^ first.hash) & kTagMask) != 0) continue;
        if (most-- == 0) return *at >> kTagBits;
        refs.push_back(*at >> kTagBits);
      }
    }
    return kNone;
  }
  const auto after = static_cast<size_t>(std::ranges::upper_bound(firstSlots_, first) - firstSlots_.begin());
  for (size_t page = std::max<size_t>(after, 1) - 1; page < firstSlots_.size() && firstSlots_[page].hash <= first.hash;
       ++page) {
    for (const Slot& slot : readPage(page)) {
      if (slot.hash != first.hash || slot.ref < first.ref) continue;
      if (most-- == 0) return slot.ref;
      refs.push_back(slot.ref);
    }
  }
  return kNone;
}

ForeignTable::Ref ForeignTable::find(std::span<const uint64_t> hashes, Ref from, size_t most,
                                     std::vector<Ref>& refs) const {
  refs.clear();
  Ref next = kNone;
  for (const uint64_t hash : hashes) next = std::min(next, findFrom({hash, from}, most, refs));
  if (hashes.size() == 1) return next;
  std::ranges::sort(refs);
  refs.erase(std::unique(refs.begin(), std::ranges::lower_bound(refs, next)), refs.end());
  return next;
}

void ForeignTable::findAll(std::vector<Ref>& refs) const {
  for (const Bucket& bucket : buckets_.as<Bucket>()) {
    for (const std::span<const uint64_t> slots : slotsOf(bucket))
      std::ranges::transform(slots, std::back_inserter(refs), [](uint64_t slot) { return slot >> kTagBits; });
  }
  for (size_t page = 0; page < firstSlots_.size(); ++page)
    std::ranges::transform(readPage(page), std::back_inserter(refs), &Slot::ref);
  std::ranges::sort(refs);
  refs.erase(std::unique(refs.begin(), refs.end()), refs.end());
}

Value ForeignTable::load(Ref ref, Arena& arena) const {
  ByteReader packed(recordAt(ref, arena));
  return unpack(packed, arena);
}

std::string_view ForeignTable::readRecord(Ref ref, Arena& arena) const {
  // Most documents come with the read that finds their size.
  std::array<char, 512> start;
  const size_t got = documentFile_.readSomeAt(ref - memoryBytes_, start.data(), start.size());
  ByteReader in({start.data(), got});
  const std::span<char> bytes = arena.allocateArray<char>(in.raw<uint32_t>());
  const size_t known = in.rest().copy(bytes.data(), bytes.size());
  if (known < bytes.size()) documentFile_.readAt(ref - memoryBytes_ + got, bytes.data() + known, bytes.size() - known);
  return {bytes.data(), bytes.size()};
}

}  // namespace mapfold
