#pragma once

#include <span>

#include "base/pages.hpp"
#include "engine/shuffle/entry.hpp"

namespace mapfold {

/// Finds entries by their keys, with open addressing. It owns none of them.
class EntryTable {
 public:
  /// A slot is an entry's address above 16 bits of its key's hash. Zero is free.
  using Slot = uint64_t;

  /// `hasRoom`: it may take a huge page before it needs one, which is quicker to reach than many small ones.
  EntryTable(const KeyHash& hash, bool hasRoom) : hash_(hash), hasRoom_(hasRoom) { clear(kFewestSlots); }

  size_t size() const { return size_; }
  size_t slotCount() const { return mask_ + 1; }
  size_t bytes() const { return pages_.size(); }
  /// `slots` is a power of two.
  void clear(size_t slots);
  void doubleSlots();

  static bool mayHold(Slot slot, uint64_t hash) { return static_cast<uint16_t>(slot) == tagOf(hash); }
  static Entry* entryOf(Slot slot) { return std::bit_cast<Entry*>(slot >> 16); }

  /// `make` gives the entry for a key that is new. There must be a free slot.
  template <class Make>
  [[gnu::always_inline]] Entry* findOrAdd(const char* key, size_t size, uint64_t hash, const Make& make) {
    for (size_t index = hash >> 24 & mask_;; index = (index + 1) & mask_) {
      const Slot slot = slots_[index];
      if (slot == 0) {
        Entry* const entry = make();
        slots_[index] = slotOf(entry, hash);
        ++size_;
        return entry;
      }
      if (mayHold(slot, hash) && entryOf(slot)->hasKey(key, size)) return entryOf(slot);
    }
  }

  /// For a loop that stores bytes, after which it would have to read the table's own members again.
  struct Slots {
    Slot* start;
    size_t mask;

    /// The hash's first bits choose a partition, so they are the same in one partition's table.
    Slot* placeOf(uint64_t hash, size_t further = 0) const { return start + (((hash >> 24) + further) & mask); }
    /// Gives 1 if it has added the entry, with no branch. Tell `noteAdded` how many there were.
    [[gnu::always_inline]] size_t addIfFirstIsFree(Entry* entry, uint64_t hash) const {
      Slot& slot = *placeOf(hash);
      const size_t isFree = slot == 0 ? 1 : 0;
      slot |= slotOf(entry, hash) & (0 - isFree);
      return isFree;
    }
  };
  Slots slots() const { return {slots_, mask_}; }
  void noteAdded(size_t count) { size_ += count; }

  static constexpr size_t kFewestSlots = 1024;

 private:
  /// Never zero.
  static uint16_t tagOf(uint64_t hash) { return static_cast<uint16_t>(hash >> 8) | 1; }

  static Slot slotOf(Entry* entry, uint64_t hash) { return reinterpret_cast<uintptr_t>(entry) << 16 | tagOf(hash); }

  const KeyHash hash_;
  const bool hasRoom_;
  Pages pages_;
  Slot* slots_ = nullptr;
  size_t mask_ = 0;
  size_t size_ = 0;
};

}  // namespace mapfold
