#pragma once

#include <cstdint>

#ifdef __x86_64__
#include <immintrin.h>
#endif

#include "base/instruction_set.hpp"
#include "base/simd.hpp"

/// The same tests of bytes for each `InstructionSet`. Code is written once, as a template, and run by `withVectors`.
/// Bit i of a result stands for byte i.
namespace mapfold {

struct PortableVectors : PortableWords {
  using Lane = Block::Lane;

  /// Of 64 bytes: where `byte | ignored` is `wanted`.
  static uint64_t find(const char* bytes, char wanted, char ignored = 0) {
    return Block(bytes).where([=](Block::Lane lane) { return (lane | uint8_t(ignored)) == uint8_t(wanted); });
  }
  /// Of 64 bytes: where `byte | ignored` is from `low` to `high`.
  static uint64_t findRange(const char* bytes, char low, char high, char ignored = 0) {
    return Block(bytes).where(
        [=](Block::Lane lane) { return (lane | uint8_t(ignored)) - uint8_t(low) <= uint8_t(high - low); });
  }
  /// Each bit becomes the parity of those up to it.
  static uint64_t prefixXor(uint64_t bits) {
    for (int shift = 1; shift < 64; shift *= 2) bits ^= bits << shift;
    return bits;
  }
};

#ifdef __x86_64__
#define MAPFOLD_AVX2 gnu::target("avx2,pclmul,popcnt,bmi,bmi2")
#define MAPFOLD_AVX512 gnu::target("avx2,pclmul,popcnt,bmi,bmi2,avx512f,avx512bw,avx512vl,avx512vbmi,avx512vbmi2")

struct Avx2Vectors {
  using Lane = uint8_t __attribute__((vector_size(32)));

  [[MAPFOLD_AVX2]] static uint32_t differing(const char* left, const char* right) {
    return ~maskOf(_mm256_cmpeq_epi8(load(left), load(right)));
  }
  [[MAPFOLD_AVX2]] static uint32_t digits(const char* bytes) {
    // Only a digit finds itself at its low four bits.
    const __m256i table = load(
        "0123456789\0\0\0\0\0\0"
        "0123456789\0\0\0\0\0");
    return maskOf(_mm256_cmpeq_epi8(_mm256_shuffle_epi8(table, load(bytes)), load(bytes)));
  }
  [[MAPFOLD_AVX2]] static uint32_t fewDigits(const char* bytes) { return digits(bytes); }

  [[MAPFOLD_AVX2]] static uint64_t find(const char* bytes, char wanted, char ignored = 0) {
    uint64_t mask = 0;
    for (int at = 0; at < 64; at += 32) {
      const __m256i lane = _mm256_or_si256(load(bytes + at), _mm256_set1_epi8(ignored));
      mask |= uint64_t{maskOf(_mm256_cmpeq_epi8(lane, _mm256_set1_epi8(wanted)))} << at;
    }
    return mask;
  }
  [[MAPFOLD_AVX2]] static uint64_t findRange(const char* bytes, char low, char high, char ignored = 0) {
    uint64_t mask = 0;
    for (int at = 0; at < 64; at += 32) {
      const __m256i lane = _mm256_or_si256(load(bytes + at), _mm256_set1_epi8(ignored));
      const __m256i clamped = _mm256_min_epu8(_mm256_max_epu8(lane, _mm256_set1_epi8(low)), _mm256_set1_epi8(high));
      mask |= uint64_t{maskOf(_mm256_cmpeq_epi8(lane, clamped))} << at;
    }
    return mask;
  }
  [[MAPFOLD_AVX2]] static uint64_t prefixXor(uint64_t bits) {
    const __m128i product = _mm_clmulepi64_si128(_mm_cvtsi64_si128(static_cast<int64_t>(bits)), _mm_set1_epi8(-1), 0);
    return static_cast<uint64_t>(_mm_cvtsi128_si64(product));
  }

 private:
  [[MAPFOLD_AVX2]] static __m256i load(const char* bytes) {
    return _mm256_loadu_si256(reinterpret_cast<const __m256i*>(bytes));
  }
  [[MAPFOLD_AVX2]] static uint32_t maskOf(__m256i truths) {
    return static_cast<uint32_t>(_mm256_movemask_epi8(truths));
  }
};

struct Avx512Vectors : Avx2Vectors {
  [[MAPFOLD_AVX512]] static uint64_t find(const char* bytes, char wanted, char ignored = 0) {
    const __m512i lane = _mm512_or_si512(_mm512_loadu_si512(bytes), _mm512_set1_epi8(ignored));
    return _mm512_cmpeq_epi8_mask(lane, _mm512_set1_epi8(wanted));
  }
  [[MAPFOLD_AVX512]] static uint64_t findRange(const char* bytes, char low, char high, char ignored = 0) {
    const __m512i lane = _mm512_or_si512(_mm512_loadu_si512(bytes), _mm512_set1_epi8(ignored));
    return _mm512_cmple_epu8_mask(_mm512_sub_epi8(lane, _mm512_set1_epi8(low)),
                                  _mm512_set1_epi8(static_cast<char>(high - low)));
  }
};

template <class Work>
[[MAPFOLD_AVX2, gnu::flatten]] auto withAvx2(Work work) {
  return work(Avx2Vectors());
}

template <class Work>
[[MAPFOLD_AVX512, gnu::flatten]] auto withAvx512(Work work) {
  return work(Avx512Vectors());
}
#endif

/// For a lambda, which takes no standard attribute there.
#define MAPFOLD_INLINE __attribute__((always_inline))

/// Calls `work(vectors)`, compiled for that instruction set. It, and each function between it and a test of `vectors`,
/// must be inlined always: else each test becomes a call.
template <class Work>
auto withVectors([[maybe_unused]] InstructionSet set, Work work) {
#ifdef __x86_64__
  if (set == InstructionSet::Avx512) return withAvx512(work);
  if (set == InstructionSet::Avx2) return withAvx2(work);
#endif
  return work(PortableVectors());
}

}  // namespace mapfold
