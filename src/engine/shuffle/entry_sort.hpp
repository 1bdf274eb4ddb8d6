#pragma once

#include <memory>
#include <span>
#include <vector>

#include "engine/shuffle/entry.hpp"

namespace mapfold {

/// A radix sort, most significant bits first, on 8 bytes of the keys at a time. It skips the bits that a range shares,
/// and keeps its memory from one call to the next.
class EntrySorter {
 public:
  /// What it needs for each entry, with the entry's address.
  static constexpr size_t kBytesPerEntry = 40;

  /// Puts the entries in byte order of their keys.
  void sort(std::span<Entry*> entries);

 private:
  struct Item {
    uint64_t word;  ///< The 8 bytes of the key that are being sorted on.
    Entry* entry;
  };
  struct Range {
    size_t start;
    size_t size;
    size_t depth;  ///< Where the keys go on after `Item::word`.
    bool inSpare;  ///< Scattering moves a range between the two arrays.
  };

  Item* locate(const Range& range, bool inSpare) const {
    return items_.get() + (inSpare ? capacity_ : 0) + range.start;
  }
  void finishSmall(const Range& range);
  void goDeeper(Range range);
  void divide(const Range& range);

  std::unique_ptr<Item[]> items_;
  size_t capacity_ = 0;
  std::vector<Range> work_;
  std::vector<uint32_t> ends_;
};

}  // namespace mapfold
