#include "value/json/escapes.hpp"

#include <unicode/utf16.h>
#include <unicode/utf8.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "base/digits.hpp"
#include "base/vectors.hpp"

namespace mapfold {
namespace {

/// The code unit of a \u escape. Negative if there is none.
int32_t readCodeUnit(const char* at, const char* end) {
  if (end - at < 6 || at[0] != '\\' || at[1] != 'u') return -1;
  return hexPair(at + 2) * 256 | hexPair(at + 4);
}

constexpr auto kEscapes = [] {
  std::array<char, 256> meanings{};
  constexpr std::string_view kPairs = "\"\"\\\\//b\bf\fn\nr\rt\t''";
  for (size_t i = 0; i < kPairs.size(); i += 2) meanings[static_cast<uint8_t>(kPairs[i])] = kPairs[i + 1];
  return meanings;
}();

/// Whether each backslash from `at` on starts an escape of JSON, or is escaped.
template <class Vectors>
[[gnu::always_inline]] inline bool checkEscapes(Vectors /*vectors*/, const char* at, const char* end) {
  // Backslashes come in crowds, and to test a few blocks costs less than to guess wrong whether one has any.
  constexpr int kBlocks = 4;
  uint64_t escapeCarry = 0;
  uint64_t hexCarry = 0;
  uint64_t faults = 0;
  while (at < end) {
    for (int i = 0; i < kBlocks && at < end; ++i, at += Block::kSize) {
      const uint64_t inText = end - at < 64 ? (uint64_t{1} << (end - at)) - 1 : UINT64_MAX;
      const uint64_t backslashes = Vectors::find(at, '\\') & inText;
      const uint64_t escaped = escapedBytes(backslashes, escapeCarry);
      const uint64_t units = escaped & Vectors::find(at, 'u');
      const uint64_t letters = Vectors::find(at, '"') | Vectors::find(at, '/') | Vectors::find(at, 'f', 4) |  // or b
                               Vectors::find(at, 'n') | Vectors::find(at, 'r') | Vectors::find(at, 't');
      const uint64_t hex = Vectors::findRange(at, '0', '9') | Vectors::findRange(at, 'a', 'f', 0x20);
      faults |= escaped & ~(letters | units | backslashes);
      faults |= (units << 1 | units << 2 | units << 3 | units << 4 | hexCarry) & ~hex;
      hexCarry = units >> 63 | units >> 62 | units >> 61 | units >> 60;
    }
    if (at < end && (escapeCarry | hexCarry) == 0) at = findBackslash(at, end);
  }
  return (faults | escapeCarry | hexCarry) == 0;
}

#ifdef __x86_64__
/// Resolves escapes of one letter a block at a time, with no branch on where they are, up to a block that has any
/// other. Returns how much of `raw` it has read.
[[MAPFOLD_AVX512]] size_t unescapeLetters(std::string_view raw, char* out, size_t& size) {
  size_t at = 0;
  uint64_t carry = 0;
  for (; at < raw.size(); at += Block::kSize) {
    const uint64_t inText = _bzhi_u64(UINT64_MAX, static_cast<unsigned>(std::min(raw.size() - at, Block::kSize)));
    const __m512i bytes = _mm512_maskz_loadu_epi8(inText, raw.data() + at);
    const uint64_t backslashes = _mm512_cmpeq_epi8_mask(bytes, _mm512_set1_epi8('\\'));
    const uint64_t carried = carry;
    const uint64_t escaped = escapedBytes(backslashes, carry);
    const __m512i meanings =
        _mm512_permutex2var_epi8(_mm512_loadu_si512(kEscapes.data()), bytes, _mm512_loadu_si512(&kEscapes[64]));
    const uint64_t others = _mm512_testn_epi8_mask(meanings, meanings) | _mm512_movepi8_mask(bytes) |
                            _mm512_cmpeq_epi8_mask(bytes, _mm512_set1_epi8('\''));
    if ((escaped & others) != 0) return at - carried;
    const uint64_t kept = inText & (escaped | ~backslashes);
    const auto count = static_cast<unsigned>(std::popcount(kept));
    _mm512_mask_storeu_epi8(out + size, _bzhi_u64(UINT64_MAX, count),
                            _mm512_maskz_compress_epi8(kept, _mm512_mask_mov_epi8(bytes, escaped, meanings)));
    size += count;
  }
  return raw.size() - carry;
}
#endif

}  // namespace

const char* findBackslash(const char* from, const char* end) {
  const void* found = std::memchr(from, '\\', static_cast<size_t>(end - from));
  return found != nullptr ? static_cast<const char*>(found) : end;
}

bool escapesAreValid(std::string_view text, InstructionSet set) {
  return withVectors(set,
                     [text](auto vectors) MAPFOLD_INLINE { return checkEscapes(vectors, text.begin(), text.end()); });
}

const char* unescape(std::string_view raw, bool shellSyntax, Arena& arena, std::string_view& text,
                     [[maybe_unused]] InstructionSet set) {
  using Lane = Block::Lane;
  char* const out = arena.allocate(raw.size());
  size_t size = 0;
  const char* at = raw.begin();
  const char* const end = raw.end();
#ifdef __x86_64__
  if (set == InstructionSet::Avx512) at += unescapeLetters(raw, out, size);
#endif
  const auto passPlain = [&](uint64_t backslashes) {
    const auto plain = static_cast<size_t>(std::countr_zero(backslashes));
    at += plain;
    size += plain;
    return plain;
  };
  while (at != end) {
    // The text only shrinks, so a whole block or lane fits.
    if (static_cast<size_t>(end - at) >= Block::kSize) {
      const Block block(at);
      block.store(out + size, [](Lane lane) { return lane; });
      if (passPlain(block.equal('\\')) == Block::kSize) continue;
    } else if (static_cast<size_t>(end - at) >= sizeof(Lane)) {
      const auto lane = loadBytes<Lane>(at);
      storeBytes(out + size, lane);
      if (passPlain(Block::maskOf(lane == '\\') | 1 << sizeof(Lane)) == sizeof(Lane)) continue;
    } else if (*at != '\\') {
      out[size++] = *at++;
      continue;
    }
    const char meaning = end - at > 1 ? kEscapes[static_cast<uint8_t>(at[1])] : '\0';
    if (meaning != '\0' && (meaning != '\'' || shellSyntax)) {
      out[size++] = meaning;
      at += 2;
      continue;
    }
    UChar32 c = readCodeUnit(at, end);
    if (c < 0) return at;
    at += 6;
    if (U16_IS_SURROGATE(c)) {
      const int32_t trail = readCodeUnit(at, end);
      const bool paired = U16_IS_LEAD(c) && trail >= 0 && U16_IS_TRAIL(trail);
      c = paired ? U16_GET_SUPPLEMENTARY(c, trail) : 0xfffd;
      if (paired) at += 6;
    }
    U8_APPEND_UNSAFE(reinterpret_cast<uint8_t*>(out), size, c);
  }
  text = {out, size};
  return nullptr;
}

}  // namespace mapfold
