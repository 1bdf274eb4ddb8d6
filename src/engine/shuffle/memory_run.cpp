#include "engine/shuffle/memory_run.hpp"

#include <algorithm>
#include <atomic>

#include "base/parallel.hpp"
#include "engine/shuffle/record.hpp"

namespace mapfold {
namespace {

std::vector<Chain*> chainsOf(HeldEntries& held) {
  std::vector<Chain*> chains = {&held.unique, &held.loose};
  for (HashPartition& partition : held.partitions) chains.push_back(&partition.entries);
  return chains;
}

/// Calls `visit(entry, bytes)` with what each state of a list owns, if the entries are few. Their blocks then do not
/// tell how much work they are.
template <class Visit>
void weighLists(HeldEntries& held, const Visit& visit) {
  constexpr size_t kFewEntries = 64 << 10;
  if (!held.kinds.hasStates() || held.count > kFewEntries) return;
  forEachEntry(held.kinds, held.unique,
               [&](Entry& entry, size_t /*size*/) { visit(entry, held.kinds.heapBytes(entry)); });
}

/// Tells the range of an entry, mostly by one word of its key after the bytes that all splitters share.
class RangeFinder {
 public:
  explicit RangeFinder(const std::vector<std::string>& splitters) : splitters_(splitters) {
    if (!splitters.empty())
      shared_.append({splitters[0].begin(), std::ranges::mismatch(splitters[0], splitters.back()).in1});
    for (const std::string& splitter : splitters) {
      uint64_t word = 0;
      splitter.copy(reinterpret_cast<char*>(&word), sizeof word, shared_.size());
      words_.push_back(__builtin_bswap64(word));
    }
    words_.resize(std::bit_ceil(splitters.size() + 1), UINT64_MAX);
  }

  /// The searches of a batch take their steps together, so that none waits for its own last step.
  void find(std::span<Entry* const> entries, uint32_t* ranges) const {
    std::array<uint64_t, kBatch> keys;
    for (size_t i = 0; i < entries.size(); ++i) {
      keys[i] = entries[i]->wordAt(shared_.size());
      ranges[i] = 0;
    }
    const uint64_t* const words = words_.data();
    for (auto step = static_cast<uint32_t>(words_.size() / 2); step != 0; step /= 2) {
      for (size_t i = 0; i < entries.size(); ++i)
        ranges[i] += step & -static_cast<uint32_t>(words[ranges[i] + step - 1] < keys[i]);
    }
    for (size_t i = 0; i < entries.size(); ++i) {
      if (words[ranges[i]] != keys[i] && sharesStart(*entries[i])) [[likely]]
        continue;
      ranges[i] = static_cast<uint32_t>(
          std::ranges::upper_bound(splitters_, entries[i]->key().bytes, std::less<std::string_view>()) -
          splitters_.begin());
    }
  }

  static constexpr size_t kBatch = 64;

 private:
  bool sharesStart(const Entry& entry) const {
    const size_t size = shared_.size();
    if (entry.keySize < size) return false;
    uint64_t differing = 0;
    for (size_t at = 0; at < size; at += 8) {
      const uint64_t within = UINT64_MAX >> 8 * (8 - std::min<size_t>(size - at, 8));
      differing |= (loadBytes<uint64_t>(entry.keyData() + at) ^ loadBytes<uint64_t>(shared_.data() + at)) & within;
    }
    return differing == 0;
  }

  const std::vector<std::string>& splitters_;
  Buffer shared_;
  std::vector<uint64_t> words_;
};

/// One worker's way to move entries to their ranges.
class Mover {
 public:
  Mover(const EntryKinds& kinds, const RangeFinder& finder, BlockPool& pool, std::vector<Chain>& ranges)
      : kinds_(kinds), finder_(finder), pool_(pool), ranges_(ranges), counts_(kinds.hash, false) {}

  void move(std::span<Entry* const> entries) {
    std::array<uint32_t, RangeFinder::kBatch> ranges;
    for (size_t from = 0; from < entries.size(); from += ranges.size()) {
      const std::span<Entry* const> some = entries.subspan(from, std::min(ranges.size(), entries.size() - from));
      finder_.find(some, ranges.data());
      for (size_t i = 0; i < some.size(); ++i) ranges_[ranges[i]].prefetch();
      for (size_t i = 0; i < some.size(); ++i) {
        const size_t size = kinds_.sizeOf(*some[i]);
        kinds_.move(*some[i], ranges_[ranges[i]].allocate(size, pool_), size);
      }
    }
  }

  void move(EntryBlock& block) {
    listed_.clear();
    forEachEntry(kinds_, block.start, block.end, [this](Entry& entry, size_t /*size*/) { listed_.push_back(&entry); });
    if (block.own != nullptr && !listed_.empty()) return rangeOf(*listed_[0]).adopt(std::exchange(block, {}));
    move(listed_);
    pool_.give(std::exchange(block, {}));
  }

  /// Takes the entries that are only to be counted out of a folded partition, and returns the others.
  std::span<Entry*> count(std::span<Entry*> entries) {
    constexpr size_t kMostSlots = 64 << 10;
    size_t kept = 0;
    for (Entry* entry : entries) {
      const size_t own = entry->key().column();
      const size_t column = kinds_.columns()[own].countedIn;
      if (column == 0) {
        entries[kept++] = entry;
        continue;
      }
      if (2 * counts_.size() > counts_.slotCount())
        counts_.slotCount() < kMostSlots ? counts_.doubleSlots() : counts_.clear(kMostSlots);
      // The entry becomes the key of its count.
      char* const key = const_cast<char*>(entry->keyData());
      const size_t keySize = entry->groupSize + EntryKey::kColumnBytes;
      storeBytes(key + entry->groupSize, EntryKey::encodedColumn(column));
      const size_t lastWord = roundUpTo8(keySize) - 8;
      storeBytes(key + lastWord, loadBytes<uint64_t>(key + lastWord) & UINT64_MAX >> 8 * (lastWord + 8 - keySize));
      Entry* const tally = counts_.findOrAdd(key, keySize, kinds_.hash(key, keySize), [&] {
        auto* made = reinterpret_cast<Entry*>(rangeOf(*entry).allocate(kinds_.sizeOf(keySize, column), pool_));
        *made = Entry::headerOf(keySize, entry->groupSize, false);
        std::memcpy(made + 1, key, roundUpTo8(keySize));
        kinds_.construct(*made, column);
        return made;
      });
      ++*static_cast<uint64_t*>(tally->state());
      if (entry->marked > tally->marked) tally->marked = 1;
      storeBytes(key + entry->groupSize, EntryKey::encodedColumn(own));  // which tells its size
    }
    return entries.first(kept);
  }

 private:
  Chain& rangeOf(Entry& entry) {
    Entry* const one = &entry;
    uint32_t range = 0;
    finder_.find({&one, 1}, &range);
    return ranges_[range];
  }

  const EntryKinds& kinds_;
  const RangeFinder& finder_;
  BlockPool& pool_;
  std::vector<Chain>& ranges_;
  std::vector<Entry*> listed_;
  EntryTable counts_;
};

}  // namespace

class MemoryRun::Cursor final : public RunCursor {
 public:
  Cursor(MemoryRun& run, size_t firstPiece, size_t endPiece, std::shared_ptr<Scratch> scratch)
      : run_(run), nextPiece_(firstPiece), endPiece_(endPiece), scratch_(std::move(scratch)) {}
  ~Cursor() override {
    release(previous_);
    release(current_);
  }

  bool advance() override {
    while (next_ == current_.entries.size()) {
      if (nextPiece_ == endPiece_) return false;
      // The last entry that was shown outlives the next.
      release(current_.entries.empty() ? current_ : previous_);
      if (!current_.entries.empty()) std::swap(previous_, current_);
      next_ = 0;
      load(nextPiece_++);
    }
    constexpr size_t kAhead = 8;
    if (next_ + 2 * kAhead < current_.entries.size()) __builtin_prefetch(current_.entries[next_ + 2 * kAhead]);
    if (next_ + kAhead < current_.entries.size()) run_.kinds_.prefetchOwned(*current_.entries[next_ + kAhead]);
    entry = current_.entries[next_++];
    key = entry->key();
    marked = entry->marked;
    return true;
  }

  std::span<Entry* const> rest(bool onlyWholeGroups) override {
    return nextPiece_ == endPiece_ && (onlyGroups_ || !onlyWholeGroups) ? std::span(current_.entries).subspan(next_ - 1)
                                                                        : std::span<Entry*>();
  }

 private:
  struct Piece {
    std::span<Chain* const> chains;
    std::vector<Entry*> entries;
  };

  void load(size_t piece) {
    const std::span<Chain* const> chains = run_.pieces_[piece];
    const EntryKinds& kinds = run_.kinds_;
    std::vector<Entry*> entries = std::exchange(current_.entries, {});
    if (run_.piecesArePartitions_) {
      const std::span<Entry*> folded = scratch_->folder.fold(run_.partition(piece), run_.held_[0]->pool);
      entries.assign(folded.begin(), folded.end());
    } else {
      for (Chain* chain : chains)
        forEachEntry(kinds, *chain, [&](Entry& each, size_t /*size*/) { entries.push_back(&each); });
    }
    onlyGroups_ = std::ranges::all_of(entries, [](const Entry* each) { return each->keySize == each->groupSize; });
    if (!run_.piecesArePartitions_ || !onlyGroups_) scratch_->sorter.sort(entries);
    if (run_.mayRepeat_) {
      const auto absorbs = [&kinds](Entry* first, Entry* other) {
        return first->hasKey(other->keyData(), other->keySize) && (kinds.merge(*first, *other), true);
      };
      size_t kept = 0;
      for (Entry* each : entries) {
        if (kept == 0 || !absorbs(entries[kept - 1], each)) entries[kept++] = each;
      }
      entries.resize(kept);
    }
    current_ = {chains, std::move(entries)};
  }

  void release(Piece& piece) {
    if (run_.kinds_.hasStates()) {
      for (Entry* each : piece.entries) run_.kinds_.destroy(*each);
      for (Chain* chain : piece.chains) chain->clear(run_.held_[0]->pool);
    }
    piece.chains = {};
    piece.entries.clear();
  }

  MemoryRun& run_;
  size_t nextPiece_;
  size_t endPiece_;
  std::shared_ptr<Scratch> scratch_;
  Piece previous_;
  Piece current_;
  size_t next_ = 0;
  bool onlyGroups_ = false;
};

MemoryRun::MemoryRun(const EntryKinds& kinds, std::vector<std::unique_ptr<HeldEntries>> held, const Terms& terms)
    : kinds_(kinds), held_(std::move(held)) {
  const auto any = [this](const auto& test) {
    return std::ranges::any_of(held_, [&](const auto& each) { return test(*each); });
  };
  const bool partitioned = any([](const HeldEntries& each) { return !each.partitions.empty(); });
  const bool hasUnique = any([](const HeldEntries& each) { return !each.unique.empty(); });
  size_t bytes = 0;
  for (const auto& each : held_) {
    if (partitioned && each->partitions.empty()) each->scatter();
    bytes += each->pool.usedBytes();
    weighLists(*each, [&](Entry& /*entry*/, size_t owned) { bytes += owned; });
  }
  if (partitioned && !hasUnique && terms.groupsInAnyOrder) {
    piecesArePartitions_ = true;
    mayRepeat_ = false;
    pieces_.resize(HeldEntries::kPartitions);
    for (const auto& each : held_) {
      for (size_t i = 0; i < pieces_.size(); ++i) pieces_[i].push_back(&each->partitions[i].entries);
    }
    return;
  }
  if (!held_.empty()) {
    constexpr size_t kMostRanges = 2048;
    const size_t most =
        std::clamp<size_t>(terms.spareBytes / terms.workers / held_[0]->pool.blockBytes(), 1, kMostRanges);
    const size_t pieceBytes = std::max(terms.pieceBytes, bytes / most);
    if (bytes > pieceBytes) splitters_ = splittersOf(samples(pieceBytes), pieceBytes, 1, {});
  }
  splitters_.insert(splitters_.end(), terms.cuts.begin(), terms.cuts.end());
  splitters_ = splittersOf({}, 0, 0, std::move(splitters_));
  pieces_.resize(splitters_.size() + 1);
  if (!held_.empty() && (partitioned || !splitters_.empty())) {
    const bool counts = terms.isWhole && std::ranges::any_of(kinds.columns(), &Column::countedIn);
    mayRepeat_ = !partitioned || hasUnique || counts;
    try {
      moveToRanges(terms, partitioned, counts);
    } catch (...) {
      destroyRanges();
      throw;
    }
    return;
  }
  for (const auto& each : held_) std::ranges::copy(chainsOf(*each), std::back_inserter(pieces_[0]));
}

MemoryRun::~MemoryRun() { destroyRanges(); }

void MemoryRun::destroyRanges() {
  for (std::vector<Chain>& ofWorker : ranges_) {
    for (Chain& range : ofWorker) destroyStates(kinds_, range);
  }
}

std::vector<HashPartition*> MemoryRun::partition(size_t index) const {
  std::vector<HashPartition*> parts;
  for (const auto& each : held_) parts.push_back(&each->partitions[index]);
  return parts;
}

/// The first keys of some blocks, and those of heavy states.
std::vector<KeySample> MemoryRun::samples(size_t pieceBytes) const {
  constexpr size_t kSamplesInPiece = 8;
  std::vector<KeySample> samples;
  size_t passed = 0;
  const auto pass = [&](size_t bytes, const auto& group) {
    if ((passed += bytes) < pieceBytes / kSamplesInPiece) return;
    samples.push_back({std::string(group().substr(0, KeySample::kMostBytes)), std::exchange(passed, 0)});
  };
  const auto sample = [&](Chain& chain, const auto& groupAt) {
    for (const EntryBlock& block : chain.blocks()) {
      if (block.size() != 0) pass(block.size(), [&] { return groupAt(block.start); });
    }
  };
  for (const auto& each : held_) {
    weighLists(*each, [&](Entry& entry, size_t owned) { pass(owned, [&] { return entry.key().group(); }); });
    for (Chain* chain : chainsOf(*each))
      sample(*chain, [](const char* start) { return reinterpret_cast<const Entry*>(start)->key().group(); });
    for (HashPartition& part : each->partitions) sample(part.records, record::keyAt);
  }
  return samples;
}

void MemoryRun::moveToRanges(const Terms& terms, bool partitioned, bool counts) {
  constexpr size_t kBlocksAtOnce = 16;
  std::vector<EntryBlock*> blocks;
  for (const auto& each : held_) {
    for (Chain* chain : {&each->unique, &each->loose}) {
      for (EntryBlock& block : chain->blocks()) blocks.push_back(&block);
      chain->close();
    }
  }
  const RangeFinder finder(splitters_);
  const size_t partitions = partitioned ? HeldEntries::kPartitions : 0;
  const size_t tasks = partitions + (blocks.size() + kBlocksAtOnce - 1) / kBlocksAtOnce;
  ranges_.resize(std::clamp<size_t>(tasks / 4, 1, terms.workers));
  std::atomic<size_t> nextWorker = 0;
  std::atomic<size_t> nextTask = 0;
  runWorkers(ranges_.size(), [&] {
    const size_t worker = nextWorker++;
    BlockPool& pool = held_[worker % held_.size()]->pool;
    ranges_[worker].resize(pieces_.size());
    Mover mover(kinds_, finder, pool, ranges_[worker]);
    PartitionFolder folder(kinds_);
    for (size_t task = 0; (task = nextTask++) < tasks; terms.interrupt.check()) {
      if (task >= partitions) {
        const size_t first = (task - partitions) * kBlocksAtOnce;
        for (size_t i = first; i < std::min(first + kBlocksAtOnce, blocks.size()); ++i) mover.move(*blocks[i]);
        continue;
      }
      const std::vector<HashPartition*> parts = partition(task);
      const std::span<Entry*> folded = folder.fold(parts, pool);
      mover.move(counts ? mover.count(folded) : folded);
      for (HashPartition* part : parts) part->entries.clear(pool);
    }
  });
  for (std::vector<Chain>& ofWorker : ranges_) {
    for (size_t i = 0; i < pieces_.size(); ++i) pieces_[i].push_back(&ofWorker[i]);
  }
}

std::unique_ptr<RunCursor> MemoryRun::open(size_t firstPiece, size_t endPiece, std::shared_ptr<Scratch> scratch) {
  return std::make_unique<Cursor>(*this, firstPiece, endPiece, std::move(scratch));
}

}  // namespace mapfold
