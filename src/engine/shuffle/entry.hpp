#pragma once

#include <bit>
#include <cstring>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.hpp"
#include "functors/parts.hpp"

namespace mapfold {

/// A shuffle holds entries: a byte key, and a state that is folded into. Everything that the engine groups or sorts
/// is an entry, so there is one way to spill and merge.
///
/// A key is `group` or `group column detail`. No group is the start of another, so byte order keeps a group's entries
/// together. The column, two bytes, selects the type of the state, and is 0 when absent.
struct EntryKey {
  static constexpr size_t kColumnBytes = 2;

  std::string_view bytes;
  size_t groupSize = 0;

  std::string_view group() const { return {bytes.data(), groupSize}; }
  size_t column() const {
    return groupSize == bytes.size() ? 0 : __builtin_bswap16(loadBytes<uint16_t>(bytes.data() + groupSize));
  }
  std::string_view detail() const { return bytes.substr(std::min(bytes.size(), groupSize + kColumnBytes)); }

  static uint16_t encodedColumn(size_t column) { return __builtin_bswap16(static_cast<uint16_t>(column)); }
  static void appendColumn(Buffer& key, size_t column) { key.appendRaw(encodedColumn(column)); }
};

struct Column {
  /// Null for entries that are only keys.
  const StateStorage* type = nullptr;
  /// Names the functor in errors.
  std::string functor{};
  /// Its states must be merged in the order of adding, so a worker has one entry for each key.
  bool keepsOrder = false;
  /// Its entries go to the partition of their group's entry of column 0, and not to that of their own key.
  bool staysWithGroup = false;
  /// If not zero, only the number of a group's entries matters. They may be replaced by one of that column, with no
  /// detail and with a state that is this number as a `uint64_t`.
  size_t countedIn = 0;
  /// If not zero, column 0 takes records with so many values, and `addRecords` adds value `i` of each to its state.
  size_t recordWidth = 0;
  std::function<void(size_t i, std::span<void* const> states, detail::ValueColumn values)> addRecords{};
};

/// In memory: this header, the key with zeros up to a multiple of 8 bytes, and the state.
struct Entry {
  uint32_t keySize;
  uint32_t groupSize : 30;
  /// It has been merged or moved, so its state is gone.
  uint32_t dead : 1;
  /// A flag of the caller's. When entries merge, it is set if either had it.
  uint32_t marked : 1;

  static constexpr size_t kMaxKeyBytes = size_t{1} << 30;

  static Entry headerOf(size_t keySize, size_t groupSize, bool marked) {
    return std::bit_cast<Entry>(keySize | groupSize << 32 | uint64_t{marked} << 63);
  }

  const char* keyData() const { return reinterpret_cast<const char*>(this + 1); }
  EntryKey key() const { return {{keyData(), keySize}, groupSize}; }
  void* state() { return reinterpret_cast<char*>(this + 1) + roundUpTo8(keySize); }

  /// `key` is followed by zeros up to a multiple of 8 bytes.
  [[gnu::always_inline]] bool hasKey(const char* key, size_t size) const {
    if (size != keySize) return false;
    const auto differ = [&](size_t at) { return loadBytes<uint64_t>(keyData() + at) ^ loadBytes<uint64_t>(key + at); };
    uint64_t differing = differ(0) | differ((size - 1) & ~size_t{7});
    for (size_t at = 8; at + 8 < size; at += 8) differing |= differ(at);
    return differing == 0;
  }

  /// Eight bytes of the key as a number in their order, with zeros past its end.
  [[gnu::always_inline]] uint64_t wordAt(size_t depth) const {
    if (depth >= keySize) return 0;
    const size_t from = std::min(depth, roundUpTo8(keySize) - 8);
    return __builtin_bswap64(loadBytes<uint64_t>(keyData() + from)) << 8 * (depth - from);
  }
};

/// Both factors of each product hold a secret, so nobody can prepare keys that collide.
class KeyHash {
 public:
  KeyHash();

  /// The key is followed by zeros up to a multiple of 8 bytes.
  [[gnu::always_inline]] uint64_t operator()(const char* key, size_t size) const {
    uint64_t state = seed_;
    for (; size > 16; key += 16, size -= 16)
      state = mix(loadBytes<uint64_t>(key), loadBytes<uint64_t>(key + 8) ^ state);
    const uint64_t hasSecond = size > 8 ? 1 : 0;
    return finish(loadBytes<uint64_t>(key), loadBytes<uint64_t>(key + 8 * hasSecond) & (0 - hasSecond), state);
  }
  /// The same for a key that these two words hold.
  uint64_t ofShort(uint64_t first, uint64_t second) const { return finish(first, second, seed_); }

 private:
  uint64_t finish(uint64_t first, uint64_t second, uint64_t state) const {
    return mix(first, second ^ state) * 0x9e3779b97f4a7c15;
  }
  uint64_t mix(uint64_t first, uint64_t second) const {
    const Uint128 product = Uint128{first ^ otherSeed_} * second;
    return static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64);
  }

  uint64_t seed_;
  uint64_t otherSeed_;
};

/// A state that owns memory mostly starts with an address in it, far from the entry. Any other word does no harm. The
/// bytes at that address are fetched, and those `apart` from it.
inline void prefetchPointee(const void* state, ptrdiff_t apart) {
  const auto owned = loadBytes<uintptr_t>(static_cast<const char*>(state));
  for (const uintptr_t address : {owned, owned + static_cast<uintptr_t>(apart)})
    __builtin_prefetch(std::bit_cast<const void*>(address));
}

/// What can be done with the entries of a shuffle's columns.
class EntryKinds {
 public:
  explicit EntryKinds(std::vector<Column> columns);

  const std::vector<Column>& columns() const { return columns_; }
  bool hasStates() const { return hasStates_; }
  size_t sizeOf(size_t keySize, size_t column) const {
    return sizeof(Entry) + roundUpTo8(keySize) + stateSizes_[column];
  }
  size_t sizeOf(const Entry& entry) const { return sizeOf(entry.keySize, entry.key().column()); }
  size_t heapBytes(Entry& entry) const;

  void prefetchOwned(Entry& entry) const {
    if (stateSizes_[entry.key().column()] != 0) prefetchPointee(entry.state(), -64);
  }

  /// For an entry that has its header and key.
  void construct(Entry& entry, size_t column) const {
    try {
      if (const StateStorage* type = columns_[column].type) type->construct(entry.state());
    } catch (...) {
      entry.dead = 1;
      throw;
    }
  }
  void destroy(Entry& entry) const {
    if (const StateStorage* type = columns_[entry.key().column()].type) type->destroy(entry.state());
    entry.dead = 1;
  }
  /// `other` dies.
  void merge(Entry& entry, Entry& other) const;
  /// `to` has room for the entry, which dies.
  [[gnu::always_inline]] void move(Entry& entry, char* to, size_t size) const {
    copyWords(to, reinterpret_cast<const char*>(&entry), size);
    if (!relocatable_) moveState(entry, *reinterpret_cast<Entry*>(to));
    entry.dead = 1;
  }

  /// For a multiple of 8 bytes, of at least 16. Most entries are too short to repay a call.
  [[gnu::always_inline]] static void copyWords(char* to, const char* from, size_t size) {
    if (size > 128) return void(std::memcpy(to, from, size));
    for (size_t at = 0; at + 16 < size; at += 16) std::memcpy(to + at, from + at, 16);
    std::memcpy(to + size - 16, from + size - 16, 16);
  }

  const KeyHash hash;

 private:
  void moveState(Entry& from, Entry& to) const;

  std::vector<Column> columns_;
  std::vector<size_t> stateSizes_;
  bool hasStates_ = false;
  bool relocatable_ = true;
};

}  // namespace mapfold
