#include "store/id_index.hpp"

#include <algorithm>

#include "store/side_files.hpp"
#include "value/key.hpp"

namespace mapfold {

IdIndex::Slot IdIndex::Table::at(uint64_t index) const {
  if (lease) return slots[index];
  Slot slot;
  file.readAt(index * sizeof slot, reinterpret_cast<char*>(&slot), sizeof slot);
  return slot;
}

void IdIndex::Table::put(uint64_t index, const Slot& slot) {
  if (lease) {
    slots[index] = slot;
  } else {
    writeAt(file, index * sizeof slot, {reinterpret_cast<const char*>(&slot), sizeof slot});
  }
}

uint32_t IdHash::operator()(Value id) const {
  key_.clear();
  appendKey(key_, id);
  const size_t size = key_.size();
  key_.appendRaw(uint64_t{0});
  return static_cast<uint32_t>(hash_(key_.data(), size) >> 32);
}

uint64_t IdIndex::probe(Value id, uint32_t hash, Slot& slot) const {
  for (uint64_t index = table_.home(hash);; index = (index + 1) & (table_.size - 1)) {
    slot = table_.at(index);
    if (slot.size == 0 || (slot.hash == hash && readId_({slot.offset, slot.size}) == id)) return index;
  }
}

std::optional<Extent> IdIndex::find(Value id) {
  Slot slot;
  if (entries_ != 0) probe(id, hash_(id), slot);
  return slot.size != 0 ? std::optional(Extent{slot.offset, slot.size}) : std::nullopt;
}

bool IdIndex::set(Value id, Extent extent) {
  if (entries_ >= table_.size / 8 * 5) grow();
  const uint32_t hash = hash_(id);
  Slot old;
  table_.put(probe(id, hash, old), {extent.offset, extent.size, hash});
  entries_ += old.size == 0 ? 1 : 0;
  return old.size == 0;
}

void IdIndex::grow() {
  if (table_.size > UINT32_MAX) throw Error("a collection of over 2 billion documents cannot be changed by _id");
  Table larger;
  larger.size = std::max<uint64_t>(64, 2 * table_.size);
  larger.lease = allowance_.take(larger.size * sizeof(Slot));
  if (larger.lease) {
    larger.slots.resize(larger.size);
  } else {
    larger.file = File::temporary(allowance_.folder());
    truncateTo(larger.file, larger.size * sizeof(Slot));
  }
  for (uint64_t from = 0; from < table_.size; ++from) {
    const Slot slot = table_.at(from);
    if (slot.size == 0) continue;
    uint64_t to = larger.home(slot.hash);
    while (larger.at(to).size != 0) to = (to + 1) & (larger.size - 1);
    larger.put(to, slot);
  }
  table_ = std::move(larger);
}

}  // namespace mapfold
