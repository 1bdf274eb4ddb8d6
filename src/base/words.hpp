#pragma once

#include <bit>
#include <charconv>
#include <string_view>

#include "base/bytes.hpp"
#include "base/digits.hpp"

namespace mapfold {

/// Copies text a word at a time, and tells whether `test` gave anything but zero for a word of its bytes. Bytes may be
/// tested twice, and none outside the text is touched.
template <class Test>
[[gnu::always_inline]] inline bool copyTesting(char* to, std::string_view text, const Test& test) {
  const char* const from = text.data();
  const size_t size = text.size();
  const auto copy = [&]<class Word>(size_t at, Word /*type*/) {
    const auto word = loadBytes<Word>(from + at);
    storeBytes(to + at, word);
    return uint64_t{word};
  };
  if (size >= 8) {
    uint64_t found = test(copy(size - 8, uint64_t{}));
    for (size_t at = 0; at + 8 < size; at += 8) found |= test(copy(at, uint64_t{}));
    return found != 0;
  }
  if (size >= 4) return test(copy(0, uint32_t{}) | copy(size - 4, uint32_t{}) << 32) != 0;
  if (size == 0) return false;
  const uint64_t three = copy(0, uint8_t{}) | copy(size / 2, uint8_t{}) << 8 | copy(size - 1, uint8_t{}) << 16;
  return test(three | three << 24 | three << 48) != 0;
}

/// For text that is mostly too short to repay a call. Returns the end.
[[gnu::always_inline]] inline char* copyShort(char* to, std::string_view text) {
  copyTesting(to, text, [](uint64_t /*word*/) { return uint64_t{0}; });
  return to + text.size();
}

/// For text that is often short, but may be long.
[[gnu::always_inline]] inline void copyAny(char* to, std::string_view text) {
  text.size() > 32 ? std::memcpy(to, text.data(), text.size()) : copyShort(to, text);
}

/// The eight digits of a number below 10^8, one in each byte, in the order of text.
[[gnu::always_inline]] inline uint64_t eightDigitsOf(uint64_t number) {
  // Each step splits all parts of the word in two, with the higher digits first.
  uint64_t parts = number / 10'000 | number % 10'000 << 32;
  uint64_t higher = parts * 10'486 >> 20 & 0x7f'0000'007f;
  parts = higher | (parts - 100 * higher) << 16;
  higher = parts * 103 >> 10 & 0x000f'000f'000f'000f;
  return higher | (parts - 10 * higher) << 8;
}

/// Returns the end. `to` has room for 20 bytes. Up to 8 digits take no branch on their number, and up to 16 one.
[[gnu::always_inline]] inline char* writeInteger(char* to, int64_t number) {
  constexpr uint64_t kGroup = 100'000'000;
  const auto whole = static_cast<uint64_t>(number);
  if (whole >= kGroup * kGroup) return std::to_chars(to, to + 20, number).ptr;
  const uint64_t first = whole < kGroup ? whole : whole / kGroup;
  // Not from the digits, so that what is written next need not wait for them. 1233 / 4096 is about log10(2).
  const auto least = static_cast<size_t>(std::bit_width(first | 1)) * 1233 >> 12;
  const size_t zeros = 8 - least - ((first | 1) >= kPowersOfTen[least] ? 1 : 0);
  storeBytes(to, (eightDigitsOf(first) + '0' * kEveryByte) >> 8 * zeros);
  if (whole < kGroup) return to + 8 - zeros;
  storeBytes(to + 8 - zeros, eightDigitsOf(whole % kGroup) + '0' * kEveryByte);
  return to + 16 - zeros;
}

}  // namespace mapfold
