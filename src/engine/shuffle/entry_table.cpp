#include "engine/shuffle/entry_table.hpp"

#include <algorithm>

namespace mapfold {

void EntryTable::clear(size_t slots) {
  constexpr size_t kSlotsOnManyPages = 32 << 10;
  // A table that is cleared often keeps its memory, unless it is far too large.
  const size_t bytes = std::max(slots * sizeof(Slot), hasRoom_ && slots >= kSlotsOnManyPages ? Pages::kHugePage : 0);
  if (pages_.size() < slots * sizeof(Slot) || pages_.size() > 4 * bytes) {
    pages_ = Pages(bytes);
  } else {
    std::fill_n(slots_, slots, 0);
  }
  slots_ = pages_.as<Slot>().data();
  mask_ = slots - 1;
  size_ = 0;
}

void EntryTable::doubleSlots() {
  constexpr size_t kAhead = 32;
  const Pages pages = std::exchange(pages_, Pages());
  const std::span<const Slot> old(slots_, slotCount());
  clear(2 * old.size());
  for (size_t i = 0; i < old.size(); ++i) {
    __builtin_prefetch(entryOf(old[std::min(i + kAhead, old.size() - 1)]));
    if (Entry* const entry = entryOf(old[i]))
      findOrAdd(entry->keyData(), entry->keySize, hash_(entry->keyData(), entry->keySize), [entry] { return entry; });
  }
}

}  // namespace mapfold
