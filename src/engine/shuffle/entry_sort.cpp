#include "engine/shuffle/entry_sort.hpp"

#include <algorithm>

namespace mapfold {
namespace {

constexpr size_t kInsertionLimit = 24;
/// More buckets than this overflow the cache while scattering.
constexpr int kMostRadixBits = 14;

/// How many first bytes all keys share, such as "https://" or an object's first name.
size_t sharedBytes(std::span<Entry* const> entries) {
  const Entry& first = *entries[0];
  size_t shared = first.keySize;
  for (const Entry* entry : entries) {
    shared = std::min<size_t>(shared, entry->keySize);
    for (size_t at = 0; at < shared; at += 8) {
      const uint64_t differing = loadBytes<uint64_t>(entry->keyData() + at) ^ loadBytes<uint64_t>(first.keyData() + at);
      shared = std::min(shared, differing != 0 ? at + static_cast<size_t>(std::countr_zero(differing)) / 8 : SIZE_MAX);
    }
  }
  return shared;
}

/// For keys that are the same before `depth`.
[[gnu::always_inline]] inline bool keyBefore(const Entry& left, const Entry& right, size_t depth) {
  for (const size_t end = std::min(left.keySize, right.keySize); depth < end; depth += 8) {
    if (left.wordAt(depth) != right.wordAt(depth)) return left.wordAt(depth) < right.wordAt(depth);
  }
  return left.keySize < right.keySize;
}

}  // namespace

void EntrySorter::sort(std::span<Entry*> entries) {
  if (entries.size() < 2) return;
  if (entries.size() > capacity_) {
    items_.reset();
    capacity_ = entries.size() + std::min<size_t>(entries.size(), 4 << 10);
    items_ = std::make_unique_for_overwrite<Item[]>(2 * capacity_);
  }
  const size_t depth = sharedBytes(entries);
  for (size_t i = 0; i < entries.size(); ++i) items_[i] = {entries[i]->wordAt(depth), entries[i]};
  for (work_.push_back({0, entries.size(), depth + 8, false}); !work_.empty();) {
    const Range range = work_.back();
    work_.pop_back();
    divide(range);
  }
  for (size_t i = 0; i < entries.size(); ++i) entries[i] = items_[i].entry;
}

inline void EntrySorter::finishSmall(const Range& range) {
  const auto less = [depth = range.depth](const Item& left, const Item& right) {
    return left.word != right.word ? left.word < right.word : keyBefore(*left.entry, *right.entry, depth);
  };
  const Item* from = locate(range, range.inSpare);
  Item* to = locate(range, false);
  for (size_t i = 0; i < range.size; ++i) {
    const Item item = from[i];
    size_t at = i;
    for (; at > 0 && less(item, to[at - 1]); --at) to[at] = to[at - 1];
    to[at] = item;
  }
}

/// For a range whose words are all equal.
void EntrySorter::goDeeper(Range range) {
  constexpr size_t kAhead = 12;
  const std::span<Item> items(locate(range, range.inSpare), range.size);
  bool more = false;
  for (size_t i = 0; i < items.size(); ++i) {
    if (i + kAhead < items.size()) __builtin_prefetch(items[i + kAhead].entry);
    items[i].word = items[i].entry->wordAt(range.depth);
    more = more || items[i].entry->keySize > range.depth;
  }
  range.depth += 8;
  if (more) return work_.push_back(range);
  // The keys are equal but for zeros at their ends.
  std::ranges::sort(items, {}, [](const Item& item) { return item.entry->keySize; });
  if (range.inSpare) std::ranges::copy(items, locate(range, false));
}

void EntrySorter::divide(const Range& range) {
  if (range.size <= kInsertionLimit) return finishSmall(range);
  const std::span<const Item> items(locate(range, range.inSpare), range.size);
  uint64_t least = UINT64_MAX;
  uint64_t greatest = 0;
  for (const Item& item : items) {
    least = std::min(least, item.word);
    greatest = std::max(greatest, item.word);
  }
  if (least == greatest) return goDeeper(range);

  const auto width = static_cast<int>(std::bit_width(greatest - least));
  const int bits = std::min({kMostRadixBits, static_cast<int>(std::bit_width(range.size)) + 1, width});
  const auto digit = [&](const Item& item) { return (item.word - least) >> (width - bits); };
  ends_.assign(((greatest - least) >> (width - bits)) + 1, 0);
  for (const Item& item : items) ++ends_[digit(item)];
  uint32_t total = 0;
  for (uint32_t& end : ends_) total += std::exchange(end, total);
  Item* to = locate(range, !range.inSpare);
  for (const Item& item : items) to[ends_[digit(item)]++] = item;

  // Neighbouring small buckets are finished in one pass, which finds most items in place.
  size_t smallFrom = 0;
  size_t start = 0;
  for (const size_t end : ends_) {
    if (end - start > kInsertionLimit) {
      finishSmall({range.start + smallFrom, start - smallFrom, range.depth, !range.inSpare});
      work_.push_back({range.start + start, end - start, range.depth, !range.inSpare});
      smallFrom = end;
    }
    start = end;
  }
  finishSmall({range.start + smallFrom, range.size - smallFrom, range.depth, !range.inSpare});
}

}  // namespace mapfold
