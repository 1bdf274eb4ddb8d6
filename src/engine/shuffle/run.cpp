#include "engine/shuffle/run.hpp"

#include <algorithm>
#include <atomic>
#include <ranges>

#include "value/failure.hpp"
#include "value/packed.hpp"

namespace mapfold {
namespace {

class MemoryRun final : public Run {
 public:
  MemoryRun(EntryStore entries, uint64_t heapBytes)
      : entries_(std::move(entries)), sorted_(entries_), taken_(sorted_.size()), heapBytes_(heapBytes) {}
  ~MemoryRun() override {
    for (size_t i = 0; passed_ != sorted_.size() && i < sorted_.size(); ++i) {
      if (!taken_.as<bool>()[i]) entries_.destroyState(entries_[sorted_[i]]);
    }
    entries_.forgetStates();
  }

  uint64_t bytes() const override { return entries_.bytes() + heapBytes_; }

  void sample(uint64_t stride, std::vector<Sample>& samples) const override {
    const uint64_t average = bytes() / std::max<size_t>(sorted_.size(), 1) + 1;
    const uint64_t step = stride / average + 1;
    for (size_t index = step; index < sorted_.size(); index += step) {
      samples.push_back({std::string(groupAt(index).substr(0, kSampleKeyBytes)), step * average});
    }
  }

  std::unique_ptr<RunCursor> open(const KeyRange& range, size_t /*bufferBytes*/) override {
    return std::make_unique<Cursor>(*this, firstFrom(range.low),
                                    range.high.empty() ? sorted_.size() : firstFrom(range.high));
  }

 private:
  class Cursor final : public RunCursor {
   public:
    Cursor(MemoryRun& run, size_t start, size_t end) : run_(run), start_(start), next_(start), end_(end) {}

    bool advance() override {
      if (next_ == end_) {
        run_.passed_ += end_ - start_;
        return false;
      }
      if (next_ % kBurst == 0) prefetch();
      stateTaken = &run_.taken_.as<bool>()[next_];
      entry = &run_.entries_[run_.sorted_[next_++]];
      key = entry->key();
      marked = entry->marked;
      return true;
    }

   private:
    static constexpr size_t kBurst = 32;

    /// Entries lie at random in memory. A prefetch waits for its page to be looked up, and in a burst those waits
    /// overlap.
    [[gnu::noinline]] void prefetch() const {
      for (size_t i = next_ + kBurst; i < std::min(end_, next_ + 2 * kBurst); ++i) {
        EntryStore::prefetch(&run_.entries_[run_.sorted_[i]]);
      }
      asm volatile("");  // or the compiler would drop a call that has no effect
    }

    MemoryRun& run_;
    size_t start_;
    size_t next_;
    size_t end_;
  };

  std::string_view groupAt(size_t index) const { return entries_[sorted_[index]].key().group(); }

  size_t firstFrom(std::string_view group) const {
    size_t low = 0;
    for (size_t high = sorted_.size(); low < high;) {
      const size_t middle = (low + high) / 2;
      groupAt(middle) < group ? low = middle + 1 : high = middle;
    }
    return low;
  }

  EntryStore entries_;
  SortedEntries sorted_;
  /// Apart from the entries, which workers on other ranges read while they search.
  Pages taken_;
  uint64_t heapBytes_;
  /// Entries whose states a merge has taken over.
  std::atomic<size_t> passed_ = 0;
};

/// For keys whose `firstWord` is the same.
[[gnu::always_inline]] inline int compareAfterWord(std::string_view left, std::string_view right) {
  if (std::min(left.size(), right.size()) > sizeof(Uint128)) return left.compare(right);
  return left.size() < right.size() ? -1 : left.size() > right.size() ? 1 : 0;
}

void completeIfTied(RunCursor& left, RunCursor& right) {
  if (!left.key.bytes.starts_with(right.key.bytes) && !right.key.bytes.starts_with(left.key.bytes)) return;
  left.complete();
  right.complete();
}

[[gnu::always_inline]] inline Uint128 firstWord(std::string_view key) {
  // Keys are followed by readable bytes up to a multiple of 8: zeros in memory, a buffer's padding on disk.
  const size_t size = std::min<size_t>(key.size(), 16);
  const auto wordAt = [&](size_t at) { return Uint128{__builtin_bswap64(loadBytes<uint64_t>(key.data() + at))}; };
  return size == 0 ? 0 : (wordAt(0) << 64 | wordAt(size > 8 ? 8 : 0)) & ~Uint128{0} << 8 * (16 - size);
}

}  // namespace

std::unique_ptr<Run> makeMemoryRun(EntryStore entries, uint64_t heapBytes) {
  return std::make_unique<MemoryRun>(std::move(entries), heapBytes);
}

MergedEntries::MergedEntries(const std::vector<Column>& columns, std::vector<std::unique_ptr<RunCursor>> cursors)
    : columns_(columns), cursors_(std::move(cursors)), held_(columns.size()), merging_(columns.size()) {
  for (size_t run = 0; run < cursors_.size(); ++run) {
    RunCursor& cursor = *cursors_[run];
    if (cursor.advance()) heap_.push_back({firstWord(cursor.key.bytes), &cursor, run});
  }
  std::ranges::sort(heap_, before);
}

MergedEntries::~MergedEntries() {
  for (size_t column = 0; column < columns_.size(); ++column) {
    release(held_[column], column);
    release(merging_[column], column);
  }
}

inline bool MergedEntries::before(const Head& left, const Head& right) {
  if (left.word != right.word) return left.word < right.word;
  if (left.cursor->cut || right.cursor->cut) [[unlikely]]
    completeIfTied(*left.cursor, *right.cursor);
  const int order = compareAfterWord(left.cursor->key.bytes, right.cursor->key.bytes);
  return order != 0 ? order < 0 : left.run < right.run;
}

inline void MergedEntries::advanceFront() {
  Head moving = heap_.front();
  if (moving.cursor->advance()) {
    moving.word = firstWord(moving.cursor->key.bytes);
  } else {
    moving = heap_.back();
    heap_.pop_back();
    if (heap_.empty()) return;
  }
  size_t at = 0;
  for (size_t child = 1; child < heap_.size(); at = std::exchange(child, 2 * child + 1)) {
    if (child + 1 < heap_.size() && before(heap_[child + 1], heap_[child])) ++child;
    if (!before(heap_[child], moving)) break;
    heap_[at] = heap_[child];
  }
  heap_[at] = moving;
}

inline void MergedEntries::release(Held& held, size_t column) {
  if (held.state != nullptr) columns_[column].type->destroy(std::exchange(held.state, nullptr));
}

/// Takes over the front entry's state.
inline void MergedEntries::acquire(Held& held, size_t column) {
  const StateStorage* type = columns_[column].type;
  if (type == nullptr) return;
  release(held, column);
  const RunCursor& cursor = *heap_.front().cursor;
  if (cursor.entry != nullptr) {
    *cursor.stateTaken = true;
    held.state = cursor.entry->state();
    return;
  }
  if (held.room == nullptr) held.room = std::make_unique<uint64_t[]>(type->size() / 8 + 1);
  type->construct(held.room.get());
  held.state = held.room.get();
  arena_.reset();
  ByteReader saved(cursor.savedState);
  type->load(held.state, unpack(saved, arena_));
}

MergedEntries::Taken MergedEntries::take() {
  const Head first = heap_.front();
  if (first.cursor->cut) first.cursor->complete();
  Taken taken{first.cursor->key, first.cursor->marked, nullptr, first.cursor->entry != nullptr};
  if (!taken.lasts) {
    key_.clear();
    key_.append(taken.key.bytes);
    taken.key.bytes = key_.view();
  }
  const size_t column = taken.key.column();
  try {
    acquire(held_[column], column);
  } catch (...) {
    rethrowAt("", columns_[column].functor);
  }
  taken.state = held_[column].state;
  for (advanceFront(); !atEnd() && heap_.front().word == first.word; advanceFront()) {
    if (RunCursor& next = *heap_.front().cursor; next.cut && taken.key.bytes.starts_with(next.key.bytes))
      next.complete();
    if (compareAfterWord(peek().bytes, taken.key.bytes) != 0) break;
    taken.marked = taken.marked || heap_.front().cursor->marked;
    try {
      acquire(merging_[column], column);
      if (taken.state != nullptr) columns_[column].type->merge(taken.state, merging_[column].state);
    } catch (...) {
      rethrowAt("", columns_[column].functor);
    }
  }
  return taken;
}

}  // namespace mapfold
