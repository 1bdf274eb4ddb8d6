#pragma once

#include "base/paged_arena.hpp"
#include "engine/shuffle/entry_table.hpp"
#include "value/batch.hpp"

namespace mapfold {

/// One worker's states by keys of bytes, outside of any shuffle. They keep their addresses, and are never destroyed.
template <class State>
class KeyMap {
 public:
  /// The key is not empty. A new one gets `State{}`.
  State& operator[](std::string_view key) {
    keys_.clear();
    return stateOf(hashed(key));
  }
  /// The same for `keyOf(row)` of each row, whose cache misses overlap. Sets `states[row]`.
  template <class KeyOf>
  void locate(Batch::Rows rows, const KeyOf& keyOf, State** states) {
    std::array<Key, Batch::kMostRows> keys;
    keys_.clear();
    for (const Batch::Row row : rows) __builtin_prefetch(table_.slots().placeOf((keys[row] = hashed(keyOf(row))).hash));
    for (const size_t row : rows) {
      const auto* entry = reinterpret_cast<const char*>(EntryTable::entryOf(*table_.slots().placeOf(keys[row].hash)));
      for (const size_t offset : {size_t{0}, sizeOf(keys[row]) - 1})
        __builtin_prefetch(std::bit_cast<const void*>(std::bit_cast<uintptr_t>(entry) + offset));
    }
    for (const size_t row : rows) states[row] = &stateOf(keys[row]);
  }

  /// Calls `visit(key, state)` for each.
  template <class Visit>
  void forEach(const Visit& visit) {
    for (Entry* entry : entries_) visit(entry->key().bytes, *static_cast<State*>(entry->state()));
  }

  /// For what the states point to.
  Arena& arena() { return parts_.arena(); }
  size_t size() const { return table_.size(); }
  size_t bytes() const {
    return memory_.usedBytes() + parts_.usedBytes() + table_.bytes() + entries_.capacity() * sizeof(void*);
  }

 private:
  static_assert(std::is_trivially_destructible_v<State> && alignof(State) <= 8);

  /// It lies in `keys_`, with the zeros after it that the hash and the table need.
  struct Key {
    size_t start;
    size_t size;
    uint64_t hash;
  };

  static size_t sizeOf(const Key& key) { return sizeof(Entry) + roundUpTo8(key.size) + sizeof(State); }

  Key hashed(std::string_view key) {
    if (key.size() >= Entry::kMaxKeyBytes) throw Error("a key takes 1 GiB or more");
    const size_t start = keys_.size();
    keys_.append(key);
    keys_.appendRaw(uint64_t{0});
    return {start, key.size(), hash_(keys_.data() + start, key.size())};
  }

  State& stateOf(const Key& key) {
    if (2 * table_.size() >= table_.slotCount()) table_.doubleSlots();
    const char* const bytes = keys_.data() + key.start;
    const auto add = [&] {
      auto* const entry = new (memory_.arena().allocate(sizeOf(key))) Entry(Entry::headerOf(key.size, key.size, false));
      std::memcpy(reinterpret_cast<char*>(entry + 1), bytes, roundUpTo8(key.size));
      new (entry->state()) State{};
      return entries_.emplace_back(entry);
    };
    return *static_cast<State*>(table_.findOrAdd(bytes, key.size, key.hash, add)->state());
  }

  const KeyHash hash_;
  EntryTable table_{hash_, false};
  /// The entries lie apart from what they point to, so that more of them stay in the cache.
  PagedArena memory_;
  PagedArena parts_;
  std::vector<Entry*> entries_;
  Buffer keys_;
};

}  // namespace mapfold
