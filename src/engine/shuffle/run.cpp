#include "engine/shuffle/run.hpp"

#include <algorithm>
#include <atomic>
#include <ranges>

#include "value/failure.hpp"
#include "value/packed.hpp"

namespace mapfold {
namespace {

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

std::vector<std::string> splittersOf(std::vector<KeySample> samples, uint64_t bytes, size_t leastSamples,
                                     std::vector<std::string> cuts) {
  std::ranges::sort(samples, {}, &KeySample::group);
  uint64_t passed = 0;
  size_t count = 0;
  for (KeySample& sample : samples) {
    if (passed >= bytes && count >= leastSamples && !sample.group.empty()) {
      cuts.push_back(std::move(sample.group));
      passed = count = 0;
    }
    passed += sample.bytes;
    ++count;
  }
  std::ranges::sort(cuts);
  cuts.erase(std::unique(cuts.begin(), cuts.end()), cuts.end());
  return cuts;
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

/// The front entry's state.
inline void* MergedEntries::acquire(Held& held, size_t column) {
  const StateStorage* type = columns_[column].type;
  if (type == nullptr) return nullptr;
  const RunCursor& cursor = *heap_.front().cursor;
  if (cursor.entry != nullptr) return cursor.entry->state();
  release(held, column);
  if (held.room == nullptr) held.room = std::make_unique<uint64_t[]>(type->size() / 8 + 1);
  type->construct(held.room.get());
  held.state = held.room.get();
  arena_.reset();
  ByteReader saved(cursor.savedState);
  type->load(held.state, unpack(saved, arena_));
  return held.state;
}

std::span<Entry* const> MergedEntries::takeRest(bool onlyWholeGroups) {
  const std::span<Entry* const> rest =
      heap_.size() == 1 ? heap_.front().cursor->rest(onlyWholeGroups) : std::span<Entry* const>();
  if (!rest.empty()) heap_.clear();
  return rest;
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
    taken.state = acquire(held_[column], column);
  } catch (...) {
    rethrowAt("", columns_[column].functor);
  }
  for (advanceFront(); !atEnd() && heap_.front().word == first.word; advanceFront()) {
    if (RunCursor& next = *heap_.front().cursor; next.cut && taken.key.bytes.starts_with(next.key.bytes))
      next.complete();
    if (compareAfterWord(peek().bytes, taken.key.bytes) != 0) break;
    taken.marked = taken.marked || heap_.front().cursor->marked;
    try {
      if (taken.state != nullptr) columns_[column].type->merge(taken.state, acquire(merging_[column], column));
    } catch (...) {
      rethrowAt("", columns_[column].functor);
    }
  }
  return taken;
}

}  // namespace mapfold
