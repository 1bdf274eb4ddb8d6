#include "engine/shuffle/entry.hpp"

#include <algorithm>
#include <array>
#include <bit>

namespace mapfold {
namespace {

using Item = SortedEntries::Item;

/// A radix sort, most significant bits first, on 8 bytes of the keys at a time. It skips the bits that a range shares.
class EntrySorter {
 public:
  EntrySorter(const EntryStore& store, std::span<Item> items)
      : store_(store), items_(items), spare_(items.size_bytes()) {}

  void run() {
    // Bytes that all keys share, such as "https://" or an object's names, are skipped now, while entries are read in
    // memory order.
    std::array<size_t, 8> places{};
    const size_t depth = findVaryingBytes(places);
    Item* item = items_.data();
    store_.forEach([&](EntryStore::Ref ref, const Entry& entry) {
      uint64_t word = 0;
      for (const size_t at : places)
        word = word << 8 | (at < entry.keySize ? static_cast<uint8_t>(entry.keyData()[at]) : 0);
      *item++ = {word, ref};
    });
    for (work_.push_back({0, items_.size(), depth, false}); !work_.empty();) {
      const Range range = work_.back();
      work_.pop_back();
      divide(range);
    }
  }

 private:
  static constexpr size_t kInsertionLimit = 24;
  static constexpr int kMostBits = 13;  // more buckets than this overflow the cache while scattering

  struct Range {
    size_t start;
    size_t size;
    size_t depth;  ///< Where the keys go on after `Item::word`.
    bool inSpare;  ///< Scattering moves a range between the two arrays.
  };

  static uint64_t wordAt(const Entry& entry, size_t depth) {
    if (depth >= entry.keySize) return 0;
    const size_t lastWord = roundUpTo8(entry.keySize) - 8;
    const size_t from = std::min(depth, lastWord);
    return __builtin_bswap64(loadBytes<uint64_t>(entry.keyData() + from)) << 8 * (depth - from);
  }

  /// The first 8 places where not all keys have the same byte, with zeros past a key's end. Returns the place after
  /// them.
  size_t findVaryingBytes(std::array<size_t, 8>& places) const {
    constexpr size_t kWords = 16;
    const auto wordOf = [](const Entry& entry, size_t i) {
      return 8 * i < entry.keySize ? loadBytes<uint64_t>(entry.keyData() + 8 * i) : 0;
    };
    const Entry& first = store_[0];
    std::array<uint64_t, kWords> varying{};
    store_.forEach([&](EntryStore::Ref /*ref*/, const Entry& entry) {
      const size_t words = std::min<size_t>(kWords, (std::max(entry.keySize, first.keySize) + 7) / 8);
      for (size_t i = 0; i < words; ++i) varying[i] |= wordOf(entry, i) ^ wordOf(first, i);
    });
    size_t at = 0;
    for (size_t& place : places) {
      while (at < 8 * kWords && (varying[at / 8] >> at % 8 * 8 & 0xff) == 0) ++at;
      place = at++;
    }
    return at;
  }

  Item* locate(const Range& range, bool inSpare) const {
    return (inSpare ? spare_.as<Item>() : items_).data() + range.start;
  }

  bool less(const Item& left, const Item& right) const {
    return left.word != right.word ? left.word < right.word
                                   : store_[left.ref].key().bytes < store_[right.ref].key().bytes;
  }

  void finishSmall(const Range& range) {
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
  void goDeeper(Range range) {
    constexpr size_t kAhead = 12;
    const std::span<Item> items(locate(range, range.inSpare), range.size);
    bool more = false;
    for (size_t i = 0; i < items.size(); ++i) {
      if (i + kAhead < items.size()) __builtin_prefetch(&store_[items[i + kAhead].ref]);
      const Entry& entry = store_[items[i].ref];
      items[i].word = wordAt(entry, range.depth);
      more = more || entry.keySize > range.depth;
    }
    range.depth += 8;
    if (more) return work_.push_back(range);
    // The keys are equal but for zeros at their ends.
    std::ranges::sort(items, {}, [&](const Item& item) { return store_[item.ref].keySize; });
    if (range.inSpare) std::ranges::copy(items, locate(range, false));
  }

  void divide(const Range& range) {
    if (range.size <= kInsertionLimit) return finishSmall(range);
    const std::span<const Item> items(locate(range, range.inSpare), range.size);
    uint64_t differing = 0;
    for (const Item& item : items) differing |= item.word ^ items[0].word;
    if (differing == 0) return goDeeper(range);

    const auto width = static_cast<int>(std::bit_width(differing));
    const int bits = std::min({kMostBits, static_cast<int>(std::bit_width(range.size)) + 1, width});
    const auto digit = [&](const Item& item) { return item.word >> (width - bits) & ((size_t{1} << bits) - 1); };
    ends_.assign(size_t{1} << bits, 0);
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

  const EntryStore& store_;
  std::span<Item> items_;
  Pages spare_;
  std::vector<Range> work_;
  std::vector<uint32_t> ends_;
};

}  // namespace

EntryStore::EntryStore(const std::vector<Column>& columns, size_t budget)
    : columns_(&columns), largestBlock_(std::clamp<size_t>(budget / 8, 4 << 10, Pages::kHugePage)) {
  for (const Column& column : columns)
    stateSizes_.push_back(column.type != nullptr ? roundUpTo8(column.type->size()) : 0);
}

[[gnu::noinline]] void EntryStore::addBlock(size_t size) {
  constexpr size_t kFirstBlock = 256 << 10;  // a job with few keys touches no huge page
  if (!blocks_.empty()) sizes_.push_back(used_);
  fullBytes_ += std::exchange(used_, 0);
  room_ = std::max(size, std::min(blocks_.empty() ? kFirstBlock : SIZE_MAX, largestBlock_));
  starts_.push_back(blocks_.emplace_back(room_).data());
}

void EntryStore::destroyState(Entry& entry) const {
  if (const StateStorage* type = (*columns_)[entry.key().column()].type) type->destroy(entry.state());
}

void EntryStore::clear() {
  if (count_ != 0) forEach([this](Ref /*ref*/, Entry& entry) { destroyState(entry); });
  blocks_.clear();
  starts_.clear();
  sizes_.clear();
  used_ = room_ = fullBytes_ = count_ = 0;
}

SortedEntries::SortedEntries(const EntryStore& store) : size_(store.count()), items_(size_ * sizeof(Item)) {
  if (size_ != 0) EntrySorter(store, items_.as<Item>()).run();
}

}  // namespace mapfold
