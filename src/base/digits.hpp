#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <string_view>

/// Decimal and hex digits, read with no branch on each one.
namespace mapfold {

inline constexpr uint64_t kEveryByte = 0x0101010101010101;

inline constexpr auto kPowersOfTen = [] {
  std::array<uint64_t, 20> powers{1};
  for (size_t i = 1; i < powers.size(); ++i) powers[i] = 10 * powers[i - 1];
  return powers;
}();

/// How many digits the 8 bytes start with.
inline int leadingDigits(uint64_t word) {
  const uint64_t values = word ^ '0' * kEveryByte;
  return std::countr_zero(((values + 0x76 * kEveryByte) | values) & 0x80 * kEveryByte) / 8;
}

/// The number that the first `count` bytes spell, for 1 to 8 digits.
inline uint64_t digitsValue(uint64_t word, int count) {
  uint64_t sums = (word & 0x0f * kEveryByte) << (64 - 8 * count);
  sums = (sums * (10 << 8 | 1)) >> 8 & 0x00ff00ff00ff00ff;
  sums = (sums * (100 << 16 | 1)) >> 16 & 0x0000ffff0000ffff;
  return (sums * (uint64_t{10000} << 32 | 1)) >> 32;
}

/// The byte that two hex digits spell. Negative if either is none.
inline int hexPair(const char* digits) {
  static constexpr auto kValues = [] {
    std::array<int16_t, 256> values{};
    values.fill(-256);
    for (int16_t i = 0; i < 16; ++i) {
      values[static_cast<uint8_t>("0123456789abcdef"[i])] = values[static_cast<uint8_t>("0123456789ABCDEF"[i])] = i;
    }
    return values;
  }();
  return kValues[static_cast<uint8_t>(digits[0])] * 16 | kValues[static_cast<uint8_t>(digits[1])];
}

/// Writes half as many bytes as `hex` has. False if it is not hex.
inline bool decodeHex(std::string_view hex, char* bytes) {
  int seen = 0;
  for (size_t i = 0; i < hex.size() / 2; ++i) {
    const int byte = hexPair(hex.data() + 2 * i);
    seen |= byte;
    bytes[i] = static_cast<char>(byte);
  }
  return seen >= 0 && hex.size() % 2 == 0;
}

}  // namespace mapfold
