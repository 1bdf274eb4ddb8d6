#include "input/brackets.hpp"

#include <bit>

#ifdef __x86_64__
#include <immintrin.h>
#endif

#include "base/simd.hpp"

namespace mapfold {
namespace {

struct Masks {
  uint64_t quotes, backslashes, opens, closes, feeds, shellSyntax;
};

struct PortableVectors {
  static Masks classify(const char* bytes) {
    using Lane = Block::Lane;
    const Block block(bytes);
    return {block.equal('"'),
            block.equal('\\'),
            block.where([](Lane lane) { return (lane | 0x20) == '{'; }),
            block.where([](Lane lane) { return (lane | 0x20) == '}'; }),
            block.equal('\n'),
            block.where([](Lane lane) { return (lane | 8) == '/'; })};  // or '
  }
  static uint64_t prefixXor(uint64_t bits) {
    for (int shift = 1; shift < 64; shift *= 2) bits ^= bits << shift;
    return bits;
  }
};

template <class Vectors>
BracketScan scan(std::string_view text, bool one) {
  size_t lastEnd = 0;
  int64_t depth = 0;
  uint64_t escapeCarry = 0;
  uint64_t stringCarry = 0;
  char tail[Block::kSize];
  for (size_t base = 0; base < text.size(); base += Block::kSize) {
    const char* bytes = text.data() + base;
    if (text.size() - base < Block::kSize) {
      Block(bytes, text.size() - base).store(tail, [](Block::Lane lane) { return lane; });
      bytes = tail;
    }
    const Masks masks = Vectors::classify(bytes);
    const uint64_t inString =
        Vectors::prefixXor(masks.quotes & ~escapedBytes(masks.backslashes, escapeCarry)) ^ stringCarry;
    stringCarry = 0 - (inString >> 63);
    const uint64_t trouble = (masks.feeds & inString) | (masks.shellSyntax & ~inString);
    const uint64_t trusted = ~inString & (trouble - 1) & ~trouble;
    const uint64_t opens = masks.opens & trusted;
    for (uint64_t closes = masks.closes & trusted; closes != 0; closes &= closes - 1) {
      const int64_t after = --depth + std::popcount(opens & (closes ^ (closes - 1)));
      if (after < 0) return {lastEnd};
      if (after == 0) lastEnd = base + static_cast<size_t>(std::countr_zero(closes)) + 1;
      if (one && after == 0) return {lastEnd};
    }
    depth += std::popcount(opens);
    if (trouble != 0) return {lastEnd};
  }
  return {lastEnd, true};
}

#ifdef __x86_64__
struct Avx2Vectors {
  /// Where `byte | ignored` is `wanted`.
  [[MAPFOLD_AVX2]] static uint64_t find(const char* bytes, char wanted, char ignored = 0) {
    uint64_t mask = 0;
    for (int half = 0; half < 2; ++half) {
      const __m256i lane = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(bytes) + half);
      const __m256i hits =
          _mm256_cmpeq_epi8(_mm256_or_si256(lane, _mm256_set1_epi8(ignored)), _mm256_set1_epi8(wanted));
      mask |= uint64_t{static_cast<uint32_t>(_mm256_movemask_epi8(hits))} << 32 * half;
    }
    return mask;
  }
  [[MAPFOLD_AVX2]] static Masks classify(const char* bytes) {
    return {find(bytes, '"'),       find(bytes, '\\'), find(bytes, '{', 0x20),
            find(bytes, '}', 0x20), find(bytes, '\n'), find(bytes, '/', 8)};
  }
  [[MAPFOLD_AVX2]] static uint64_t prefixXor(uint64_t bits) {
    const __m128i product = _mm_clmulepi64_si128(_mm_cvtsi64_si128(static_cast<int64_t>(bits)), _mm_set1_epi8(-1), 0);
    return static_cast<uint64_t>(_mm_cvtsi128_si64(product));
  }
};

[[MAPFOLD_AVX2, gnu::flatten]] BracketScan scanWithAvx2(std::string_view text, bool one) {
  return scan<Avx2Vectors>(text, one);
}
#endif

}  // namespace

BracketScan scanBracketsPortably(std::string_view text, bool one) { return scan<PortableVectors>(text, one); }

BracketScan scanBrackets(std::string_view text, bool one) {
#ifdef __x86_64__
  if (hasAvx2()) return scanWithAvx2(text, one);
#endif
  return scanBracketsPortably(text, one);
}

}  // namespace mapfold
