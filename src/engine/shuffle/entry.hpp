#pragma once

#include <bit>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.hpp"
#include "base/pages.hpp"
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
  /// Its states must be merged in the order of adding, so a table has one entry for each key.
  bool keepsOrder = false;
};

/// In memory: this header, the key with zeros up to a multiple of 8 bytes, and the state.
struct Entry {
  uint32_t keySize;
  uint32_t groupSize : 31;
  /// A flag of the caller's. When entries merge, it is set if either had it.
  uint32_t marked : 1;

  static constexpr size_t kMaxKeyBytes = size_t{1} << 30;

  static Entry headerOf(size_t keySize, size_t groupSize, bool marked) {
    return std::bit_cast<Entry>(keySize | groupSize << 32 | uint64_t{marked} << 63);
  }

  const char* keyData() const { return reinterpret_cast<const char*>(this + 1); }
  EntryKey key() const { return {{keyData(), keySize}, groupSize}; }
  void* state() { return reinterpret_cast<char*>(this + 1) + roundUpTo8(keySize); }
};

/// Entries in blocks, named by 32 bits so that tables and sort arrays are small.
class EntryStore {
 public:
  using Ref = uint32_t;
  /// What references can name, with room to spare.
  static constexpr size_t kMaxBytes = size_t{8} << 30;

  EntryStore(const std::vector<Column>& columns, size_t budget);
  EntryStore(EntryStore&&) = default;
  ~EntryStore() { clear(); }

  Entry& operator[](Ref ref) const {
    return *reinterpret_cast<Entry*>(starts_[ref >> kOffsetBits] + (ref & kOffsetMask) * 8);
  }
  /// Fetches a typical entry, which may lie across two cache lines.
  static void prefetch(const Entry* entry) {
    __builtin_prefetch(entry, 1);
    __builtin_prefetch(reinterpret_cast<const char*>(entry) + 39, 1);
  }
  size_t count() const { return count_; }
  size_t bytes() const { return fullBytes_ + used_; }
  bool full() const { return blocks_.size() >= kMostBlocks; }

  /// Copies a key that is followed by zeros up to a multiple of 8 bytes, and constructs its state.
  Ref add(EntryKey key, size_t column) {
    return addWith(key.bytes.size(), key.groupSize, column, [&key](char* to) {
      for (size_t at = 0; at < key.bytes.size(); at += 8)
        storeBytes(to + at, loadBytes<uint64_t>(key.bytes.data() + at));
    });
  }
  /// The same for a key in two parts, with no zeros.
  Ref add(std::string_view head, std::string_view tail, size_t groupSize, size_t column) {
    const size_t size = head.size() + tail.size();
    return addWith(size, groupSize, column, [&](char* to) {
      if (size != 0) storeBytes(to + roundUpTo8(size) - 8, uint64_t{0});
      tail.copy(to + head.copy(to, head.size()), tail.size());
    });
  }

  /// Where `forEach` can start, to see only the entries that are added after now.
  std::pair<size_t, size_t> mark() const {
    return blocks_.empty() ? std::pair<size_t, size_t>() : std::pair(blocks_.size() - 1, used_);
  }

  /// Calls `visit(Ref, Entry&)` in the order of adding.
  template <class Visit>
  void forEach(const Visit& visit, std::pair<size_t, size_t> from = {}) const {
    for (size_t block = from.first, at = from.second; block < blocks_.size(); ++block, at = 0) {
      for (const size_t end = block < sizes_.size() ? sizes_[block] : used_; at < end;) {
        const auto ref = static_cast<Ref>(block << kOffsetBits | at / 8);
        Entry& entry = (*this)[ref];
        at += sizeof(Entry) + roundUpTo8(entry.keySize) + stateSizes_[entry.key().column()];
        visit(ref, entry);
      }
    }
  }

  void destroyState(Entry& entry) const;
  /// Destroys the states and frees the memory.
  void clear();
  /// Saves `clear` its pass over the entries, when the caller has destroyed every state.
  void forgetStates() { count_ = 0; }

 private:
  static constexpr int kOffsetBits = 18;  // in units of 8 bytes: one huge page
  static constexpr Ref kOffsetMask = (Ref{1} << kOffsetBits) - 1;
  static constexpr size_t kMostBlocks = (size_t{1} << (32 - kOffsetBits)) / 2;

  Ref end() const { return static_cast<Ref>((blocks_.size() - 1) << kOffsetBits | used_ / 8); }
  void addBlock(size_t size);

  template <class WriteKey>
  Ref addWith(size_t keySize, size_t groupSize, size_t column, const WriteKey& writeKey) {
    const size_t size = sizeof(Entry) + roundUpTo8(keySize) + stateSizes_[column];
    if (used_ + size > room_) addBlock(size);
    const Ref ref = end();
    Entry& entry = (*this)[ref];
    entry = Entry::headerOf(keySize, groupSize, false);
    writeKey(reinterpret_cast<char*>(&entry + 1));
    if (const StateStorage* type = (*columns_)[column].type) type->construct(entry.state());
    used_ += size;
    ++count_;
    return ref;
  }

  const std::vector<Column>* columns_;
  std::vector<size_t> stateSizes_;
  size_t largestBlock_;
  std::vector<Pages> blocks_;
  std::vector<char*> starts_;
  std::vector<size_t> sizes_;  ///< Used bytes of each block but the last.
  size_t used_ = 0;
  size_t room_ = 0;
  size_t fullBytes_ = 0;
  size_t count_ = 0;
};

/// The store's entries in byte order of their keys.
class SortedEntries {
 public:
  /// What sorting needs for each entry.
  static constexpr size_t kBytesPerEntry = 24;

  explicit SortedEntries(const EntryStore& store);

  size_t size() const { return size_; }
  EntryStore::Ref operator[](size_t index) const { return items_.as<Item>()[index].ref; }

  struct [[gnu::packed]] Item {
    uint64_t word;  ///< The 8 bytes of the key that are being sorted on.
    EntryStore::Ref ref;
  };

 private:
  size_t size_;
  Pages items_;
};

}  // namespace mapfold
