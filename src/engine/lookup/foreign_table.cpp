#include "engine/lookup/foreign_table.hpp"

#include <algorithm>
#include <bit>
#include <optional>

#include "engine/exec/pass.hpp"
#include "engine/exec/spool.hpp"
#include "engine/shuffle/shuffle_writer.hpp"
#include "engine/stages/reshaping.hpp"
#include "value/packed.hpp"

namespace mapfold {
namespace {

constexpr size_t kWriteBytes = 256 << 10;

struct NoPlaces final : Locator {
  Place locate(uint64_t /*mark*/) const override { return {}; }
};

/// Does on the workers all that needs no order. Each batch becomes one binary value, which has for each document the
/// number of its hashes, those, and its record.
class RecordStep final : public Step {
 public:
  explicit RecordStep(ForeignTable::Hasher hasher) : hasher_(std::move(hasher)), builder_(PathSet::all(), places_) {}

  void sample(Value /*document*/, DocumentSink& /*next*/) override {}
  bool take(const Batch& batch, DocumentSink& next) override {
    bytes_.clear();
    arena_.reset();
    for (const size_t row : batch.rows) add(batch, row);
    return builder_.readChunk(next, [&] { builder_.add(Value::fromBytes(Type::Binary, bytes_.view()), 0); });
  }

 private:
  void add(const Batch& batch, size_t row) {
    hashes_.clear();
    hasher_(batch, row, arena_, hashes_);
    if (hashes_.empty()) return;
    if (hashes_.size() > 1) {
      std::ranges::sort(hashes_);
      hashes_.erase(std::unique(hashes_.begin(), hashes_.end()), hashes_.end());
    }
    bytes_.appendVarint(hashes_.size());
    for (const uint64_t hash : hashes_) bytes_.appendRaw(hash);
    const size_t start = bytes_.size();
    bytes_.appendRaw(uint32_t{0});
    pack(bytes_, completed(batch.slot(row, 0), arena_));
    const size_t size = bytes_.size() - start - sizeof(uint32_t);
    if (size > UINT32_MAX) throw Error("$lookup cannot join a document of more than 4 GiB");
    storeBytes(bytes_.data() + start, static_cast<uint32_t>(size));
  }

  ForeignTable::Hasher hasher_;
  NoPlaces places_;
  BatchBuilder builder_;
  Buffer bytes_;
  Arena arena_;
  std::vector<uint64_t> hashes_;
};

}  // namespace

/// Takes the records in input order, on one thread at a time.
class ForeignTable::Filler {
 public:
  Filler(ForeignTable& table, const Runtime& runtime, size_t budget)
      : table_(table),
        runtime_(runtime),
        unsorted_(std::min<size_t>(budget / 5, sizeof(Slot) << 31)),
        shuffle_(runtime, {Column()}, budget / 2) {
    table.documents_ = Pages(budget / 2);
  }

  void take(std::string_view records) {
    for (ByteReader in(records); !in.atEnd();) {
      for (uint64_t count = in.varint(); count > 0; --count) addSlot({in.raw<uint64_t>(), bytes_});
      const char* start = in.rest().data();
      addRecord({start, sizeof(uint32_t) + in.take(in.raw<uint32_t>()).size()});
    }
  }

  void finish() {
    table_.endRef_ = bytes_;
    if (table_.documentFile_.isOpen()) table_.documentFile_.write(pending_.view());
    if (!writer_) return bucketSlots();
    writer_->finish();
    writeSlots();
  }

 private:
  void addRecord(std::string_view record) {
    bytes_ += record.size();
    if (bytes_ <= table_.documents_.size()) {
      record.copy(table_.documents_.data() + std::exchange(table_.memoryBytes_, bytes_), record.size());
      return;
    }
    if (!table_.documentFile_.isOpen()) table_.documentFile_ = File::temporary(runtime_.tempDir);
    pending_.append(record);
    if (pending_.size() < kWriteBytes) return;
    table_.documentFile_.write(pending_.view());
    pending_.clear();
  }

  void addSlot(Slot slot) {
    const std::span<Slot> slots = unsorted_.as<Slot>();
    if (table_.slotCount_ < slots.size()) return void(slots[table_.slotCount_++] = slot);
    const auto append = [this](Slot each) {
      const Slot key{__builtin_bswap64(each.hash), __builtin_bswap64(each.ref)};
      writer_->append({reinterpret_cast<const char*>(&key), sizeof key}, 0, {});
    };
    if (!writer_) {
      writer_.emplace(shuffle_, 1);
      std::ranges::for_each(slots, append);
      unsorted_ = Pages();
    }
    append(slot);
    ++table_.slotCount_;
  }

  /// A counting sort, which keeps the order within a bucket.
  void bucketSlots() {
    constexpr size_t kAhead = 16;
    const std::span<const Slot> unsorted = unsorted_.as<Slot>().first(table_.slotCount_);
    const size_t buckets = std::max<size_t>(std::bit_ceil(unsorted.size()), 2);
    table_.shift_ = 64 - std::countr_zero(buckets);
    table_.starts_ = Pages((buckets + 2) * sizeof(uint32_t));
    table_.slots_ = Pages(unsorted.size_bytes() + kSlotsAtOnce * sizeof(Slot));
    const std::span<uint32_t> starts = table_.starts_.as<uint32_t>();
    const std::span<Slot> slots = table_.slots_.as<Slot>();
    for (const Slot& slot : unsorted) ++starts[table_.bucketOf(slot.hash) + 2];
    for (size_t i = 1; i < starts.size(); ++i) starts[i] += starts[i - 1];
    const auto next = [&](size_t i) -> uint32_t& { return starts[table_.bucketOf(unsorted[i].hash) + 1]; };
    for (size_t i = 0; i < unsorted.size(); ++i) {
      if (i + 2 * kAhead < unsorted.size()) {
        __builtin_prefetch(&next(i + 2 * kAhead), 1);
        __builtin_prefetch(&slots[next(i + kAhead)], 1);
      }
      slots[next(i)++] = unsorted[i];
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
  Shuffle shuffle_;
  std::optional<ShuffleWriter> writer_;
};

ForeignTable::ForeignTable(PlanRun& run, std::unique_ptr<Source> source, const std::function<Hasher()>& makeHasher,
                           size_t budget) {
  Filler filler(*this, run.runtime, budget);
  Arena unused;
  const auto take = [&](std::string_view bytes, uint64_t /*documents*/) {
    Place place;
    for (ByteReader in(bytes); !in.atEnd();) filler.take(decodeDocument(in, unused, place).bytes());
  };
  const auto makeStep = [&](const Locator&) { return std::make_unique<RecordStep>(makeHasher()); };
  writeInOrder(run, *throughSteps(run, std::move(source), makeStep), {Output::Encoding::Packed, take});
  filler.finish();
}

void ForeignTable::findSingles(std::span<const uint64_t> hashes, Ref* refs) const {
  if (slotFile_.isOpen()) return void(std::fill_n(refs, hashes.size(), kUnknown));
  const uint32_t* starts = starts_.as<uint32_t>().data();
  const Slot* slots = slots_.as<Slot>().data();
  for (const uint64_t hash : hashes) __builtin_prefetch(starts + bucketOf(hash));
  for (const uint64_t hash : hashes) {
    __builtin_prefetch(slots + starts[bucketOf(hash)]);
    __builtin_prefetch(slots + starts[bucketOf(hash)] + kSlotsAtOnce - 1);
  }
  for (const uint64_t hash : hashes) {
    // Slots past a bucket's end have other hashes, so a fixed number can be tested with no branch.
    const uint32_t* start = starts + bucketOf(hash);
    size_t count = start[1] - start[0] > kSlotsAtOnce ? 2 : 0;
    Ref ref = 0;
    for (const Slot& slot : std::span(slots + start[0], kSlotsAtOnce)) {
      const auto hit = static_cast<uint64_t>(slot.hash == hash);
      count += hit;
      ref |= slot.ref & (0 - hit);
    }
    __builtin_prefetch(documents_.data() + std::min(ref, memoryBytes_));
    __builtin_prefetch(documents_.data() + std::min(ref + 40, memoryBytes_));
    *refs++ = count == 1 ? ref : count == 0 ? kNone : kUnknown;
  }
}

std::vector<ForeignTable::Slot> ForeignTable::readPage(size_t page) const {
  std::vector<Slot> slots(std::min(kSlotsPerPage, slotCount_ - page * kSlotsPerPage));
  slotFile_.readAt(page * kSlotsPerPage * sizeof(Slot), reinterpret_cast<char*>(slots.data()),
                   slots.size() * sizeof(Slot));
  return slots;
}

ForeignTable::Ref ForeignTable::findFrom(Slot first, size_t most, std::vector<Ref>& refs) const {
  const auto search = [&](std::span<const Slot> slots) {
    for (const Slot& slot : slots) {
      if (slot.hash != first.hash || slot.ref < first.ref) continue;
      if (most-- == 0) return slot.ref;
      refs.push_back(slot.ref);
    }
    return kNone;
  };
  if (!slotFile_.isOpen()) {
    const uint32_t* start = starts_.as<uint32_t>().data() + bucketOf(first.hash);
    return search(slots_.as<Slot>().subspan(start[0], start[1] - start[0]));
  }
  const auto after = static_cast<size_t>(std::ranges::upper_bound(firstSlots_, first) - firstSlots_.begin());
  for (size_t page = std::max<size_t>(after, 1) - 1; page < firstSlots_.size() && firstSlots_[page].hash <= first.hash;
       ++page) {
    if (const Ref next = search(readPage(page)); next != kNone) return next;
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
  const auto add = [&](std::span<const Slot> slots) {
    std::ranges::transform(slots, std::back_inserter(refs), &Slot::ref);
  };
  if (!slotFile_.isOpen()) add(slots_.as<Slot>().first(slotCount_));
  for (size_t page = 0; page < firstSlots_.size(); ++page) add(readPage(page));
  std::ranges::sort(refs);
  refs.erase(std::unique(refs.begin(), refs.end()), refs.end());
}

Value ForeignTable::load(Ref ref, Arena& arena) const {
  if (ref < memoryBytes_) {
    const char* record = documents_.data() + ref;
    ByteReader packed({record + sizeof(uint32_t), loadBytes<uint32_t>(record)});
    return unpack(packed, arena);
  }
  // Most documents come with the read that finds their size.
  std::array<char, 512> start;
  const size_t got = documentFile_.readSomeAt(ref - memoryBytes_, start.data(), start.size());
  ByteReader in({start.data(), got});
  const std::span<char> bytes = arena.allocateArray<char>(in.raw<uint32_t>());
  const size_t known = in.rest().copy(bytes.data(), bytes.size());
  if (known < bytes.size()) documentFile_.readAt(ref - memoryBytes_ + got, bytes.data() + known, bytes.size() - known);
  ByteReader packed({bytes.data(), bytes.size()});
  return unpack(packed, arena);
}

}  // namespace mapfold
