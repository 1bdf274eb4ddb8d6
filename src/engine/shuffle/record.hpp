#pragma once

#include "engine/shuffle/entry.hpp"
#include "value/packed.hpp"

/// Where keys are mostly new, an emit waits in its partition as a record, which is far smaller than an entry: a byte
/// with the size of the key, the key, and packed numbers. It gets a state only when the partition is folded.
namespace mapfold::record {

inline constexpr size_t kMostKeyBytes = 128;
inline constexpr size_t kMostValues = 8;
/// Records are read and written a word or two at a time, so a block has this much room after its last one.
inline constexpr size_t kSlack = 16;

/// Such a value needs no place in an error, as no built-in accumulator refuses it.
inline bool takes(Value value) { return value.isInteger() || value.type() == Type::Double || value.isNull(); }

inline size_t mostBytes(size_t keySize, size_t values) { return 1 + keySize + 9 * values + kSlack; }

[[gnu::always_inline]] inline char* writeKey(char* to, const char* key, size_t size) {
  *to++ = static_cast<char>(size);
  std::memcpy(to, key, 16);
  for (size_t at = 16; at < size; at += 8) std::memcpy(to + at, key + at, 8);
  return to + size;
}

inline std::string_view keyAt(const char* record) { return {record + 1, static_cast<uint8_t>(*record)}; }

/// Writes the header and key of an entry, which is dead until it has a state, and gives the key's hash.
[[gnu::always_inline]] inline uint64_t readKey(const char* from, char* entry, const KeyHash& hash) {
  const size_t size = static_cast<uint8_t>(*from++);
  Entry header = Entry::headerOf(size, size, true);
  header.dead = 1;
  storeBytes(entry, header);
  char* const key = entry + sizeof(Entry);
  const size_t last = (size - 1) & ~size_t{7};
  const uint64_t lastWord = loadBytes<uint64_t>(from + last) & UINT64_MAX >> 8 * (last + 8 - size);
  const uint64_t firstWord = last == 0 ? lastWord : loadBytes<uint64_t>(from);
  storeBytes(key, firstWord);
  storeBytes(key + last, lastWord);
  if (size <= 16) [[likely]]
    return hash.ofShort(firstWord, last == 0 ? 0 : lastWord);
  std::memcpy(key + 8, from + 8, last - 8);
  return hash(key, size);
}

/// Calls `use(width)`, with a constant for the usual one.
template <class Use>
[[gnu::always_inline]] inline auto withWidth(size_t width, const Use& use) {
  return width == 1 ? use(std::integral_constant<size_t, 1>()) : use(width);
}

[[gnu::always_inline]] inline const char* readValue(const char* from, Value& value) {
  const auto head = static_cast<uint8_t>(*from);
  value = unpackScalar(head, loadBytes<uint64_t>(from + 1));
  return from + 1 + packedScalarBytes(head);
}

}  // namespace mapfold::record
