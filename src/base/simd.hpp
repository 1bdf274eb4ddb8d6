#pragma once

#include <cstdint>
#include <cstring>

#ifdef __SSE2__
#include <emmintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

#include "base/bytes.hpp"

namespace mapfold {

/// 64 bytes of text, tested all at once: bit i of a mask stands for byte i. It uses only the vector instructions that
/// every processor of the target has.
class Block {
 public:
  static constexpr size_t kSize = 64;
  using Lane = uint8_t __attribute__((vector_size(16)));

  explicit Block(const char* bytes) { std::memcpy(lanes_, bytes, kSize); }
  /// Reads at most `size` bytes. The rest are spaces.
  Block(const char* bytes, size_t size) {
    if (size >= kSize) {
      std::memcpy(lanes_, bytes, kSize);
    } else {
      std::memset(lanes_, ' ', kSize);
      std::memcpy(lanes_, bytes, size);
    }
  }

  /// `test` compares a `Lane` with the usual operators.
  template <class Test>
  uint64_t where(const Test& test) const {
    return maskOf(test(lanes_[0])) | maskOf(test(lanes_[1])) << 16 | maskOf(test(lanes_[2])) << 32 |
           maskOf(test(lanes_[3])) << 48;
  }
  uint64_t equal(char byte) const {
    return where([byte](Lane lane) { return lane == static_cast<uint8_t>(byte); });
  }
  /// Writes `change(lane)` of all 64 bytes.
  template <class Change>
  void store(char* to, const Change& change) const {
    for (size_t i = 0; i < 4; ++i) storeBytes<Lane>(to + 16 * i, change(lanes_[i]));
  }

  /// 16 bits, from the comparison of one `Lane`.
  template <class Truths>
  static uint64_t maskOf(Truths truths) {
#ifdef __SSE2__
    return static_cast<uint16_t>(_mm_movemask_epi8(reinterpret_cast<__m128i>(truths)));
#elif defined(__aarch64__)
    constexpr Lane kBits = {1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128};
    const auto bits = reinterpret_cast<uint8x16_t>(reinterpret_cast<Lane>(truths) & kBits);
    return vaddvq_u16(vreinterpretq_u16_u8(vzip1q_u8(bits, vextq_u8(bits, bits, 8))));
#else
    const auto gather = [](uint64_t word) { return (word & 0x8080808080808080) * 0x0002040810204081 >> 56; };
    const auto bits = __builtin_bit_cast(Uint128, truths);
    return gather(static_cast<uint64_t>(bits)) | gather(static_cast<uint64_t>(bits >> 64)) << 8;
#endif
  }

 private:
  Lane lanes_[4];
};

/// Tests of a word or two of text. base/vectors.hpp has them for other instruction sets.
struct PortableWords {
  /// Of 32 bytes.
  [[gnu::always_inline]] static uint32_t differing(const char* left, const char* right) {
    const auto equal = [&](size_t at) {
      return Block::maskOf(loadBytes<Block::Lane>(left + at) == loadBytes<Block::Lane>(right + at));
    };
    return ~static_cast<uint32_t>(equal(0) | equal(16) << 16);
  }
  /// Of 32 bytes.
  [[gnu::always_inline]] static uint32_t digits(const char* bytes) {
    return fewDigits(bytes) | fewDigits(bytes + 16) << 16;
  }
  /// Of 16 bytes, or of 32 where that costs no more.
  [[gnu::always_inline]] static uint32_t fewDigits(const char* bytes) {
    return static_cast<uint32_t>(Block::maskOf(loadBytes<Block::Lane>(bytes) - '0' <= 9));
  }
};

/// The bytes that a backslash escapes. `carry` is that bit for the next block's first byte.
inline uint64_t escapedBytes(uint64_t backslashes, uint64_t& carry) {
  constexpr uint64_t kEven = 0x5555555555555555;
  backslashes &= ~carry;
  const uint64_t starts = backslashes & ~(backslashes << 1);
  // Adding its first bit clears a run. In each run, every other backslash from the first escapes the next byte.
  const uint64_t evenRuns = backslashes & (backslashes + (starts & ~kEven));
  const uint64_t escaping = backslashes & (evenRuns ^ ~kEven);
  const uint64_t escaped = escaping << 1 | carry;
  carry = escaping >> 63;
  return escaped;
}

}  // namespace mapfold
