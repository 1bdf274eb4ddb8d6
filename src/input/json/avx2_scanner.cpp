// simdjson takes a step for each token. Here a table turns eight bits at a time into offsets, and the *odd* blocks,
// which have a backslash or a byte beyond ASCII, are only listed, to be checked together.
#ifdef __x86_64__

#include <array>
#include <bit>

#include "base/text.hpp"
#include "base/vectors.hpp"
#include "input/json/token_scanner.hpp"

namespace mapfold {
namespace {

using EightOffsets = uint32_t __attribute__((vector_size(32)));

/// The places of each byte's bits.
alignas(Block::kSize) constexpr auto kPlacesOfBits = [] {
  std::array<std::array<uint32_t, 8>, 256> places{};
  for (size_t byte = 0; byte < places.size(); ++byte) {
    size_t count = 0;
    for (size_t bits = byte; bits != 0; bits &= bits - 1) places[byte][count++] = std::countr_zero(bits);
  }
  return places;
}();

/// For a shuffle, in which each of these characters finds itself at its low four bits, and no other does.
constexpr std::array<char, 32> byLowBits(std::string_view characters) {
  std::array<char, 32> table{};
  for (const char each : characters) table[each % 16] = table[16 + each % 16] = each;
  return table;
}

/// A pass over the blocks of one text.
class BlockPass {
 public:
  BlockPass(uint32_t* tokens, uint32_t* oddBlocks) : tokensEnd(tokens), oddBlocksEnd(oddBlocks) {}

  /// The tokens of a block are written with the next, so that they need not wait for its tests.
  template <bool kOftenOdd>
  [[MAPFOLD_AVX2, gnu::always_inline]] void read(const char* block, size_t offset) {
    const uint64_t found = tokensIn<kOftenOdd>(block, offset);
    writeTokens();
    waiting_ = found;
  }

  [[MAPFOLD_AVX2, gnu::always_inline]] void writeTokens() {
    constexpr int kRowBits = 5;
    const char* const rows = reinterpret_cast<const char*>(kPlacesOfBits.data());
#pragma GCC unroll 8
    for (int bit = 0; bit < 64; bit += 8) {
      const uint64_t row = std::rotr(waiting_, bit - kRowBits) & 0xff << kRowBits;
      EightOffsets offsets;
      std::memcpy(&offsets, rows + row, sizeof offsets);
      offsets += start_;
      std::memcpy(tokensEnd, &offsets, sizeof offsets);
      tokensEnd += std::popcount(row);
      start_ += 8;
      asm("" : "+x"(start_));  // or eight constants would crowd the registers
    }
  }

  bool stringsAreSound() const { return (inString_ | controlsInStrings_) == 0; }

  uint32_t* tokensEnd;
  /// With them are those that an escape or a character may reach into.
  uint32_t* oddBlocksEnd;

 private:
  template <bool kOftenOdd>
  [[MAPFOLD_AVX2, gnu::always_inline]] uint64_t tokensIn(const char* block, size_t offset) {
    static constexpr auto kSpaces = byLowBits(" \t\n\r");
    static constexpr auto kMarks = byLowBits(",:{}");
    const __m256i low = load(block);
    const __m256i high = load(block + 32);

    uint64_t quotes = Avx2Vectors::find(block, '"');
    const __m256i beyondAscii = _mm256_or_si256(low, high);
    const __m256i backslash = _mm256_set1_epi8('\\');
    const __m256i anyOdd = _mm256_or_si256(
        _mm256_or_si256(_mm256_cmpeq_epi8(low, backslash), _mm256_cmpeq_epi8(high, backslash)), beyondAscii);
    if (kOftenOdd || __builtin_expect((static_cast<uint32_t>(_mm256_movemask_epi8(anyOdd)) | oddCarry_) != 0, 0)) {
      constexpr int kLongestEscape = 6;
      const uint64_t backslashes = Avx2Vectors::find(block, '\\');
      quotes &= ~escapedBytes(backslashes, escapeCarry_);
      const uint64_t odd = backslashes | topBits(_mm256_setzero_si256(), beyondAscii);
      *oddBlocksEnd = static_cast<uint32_t>(offset);
      oddBlocksEnd += (odd | oddCarry_) != 0 ? 1 : 0;
      oddCarry_ = odd >> (64 - (kLongestEscape - 1));
    }

    const uint64_t inString = Avx2Vectors::prefixXor(quotes) ^ inString_;
    inString_ = static_cast<uint64_t>(static_cast<int64_t>(inString) >> 63);
    const __m256i toTopBit = _mm256_set1_epi8(0x80 - ' ');
    controlsInStrings_ |= inString & ~topBits(_mm256_adds_epu8(low, toTopBit), _mm256_adds_epu8(high, toTopBit));

    // A bracket differs from its brace in one bit. Two control characters pass too, as tokens that no reader takes.
    const uint64_t marks = topBits(among(kMarks, low, 0x20), among(kMarks, high, 0x20));
    const uint64_t words = ~(marks | topBits(among(kSpaces, low, 0), among(kSpaces, high, 0)));
    const uint64_t bare = words & ~quotes;
    const uint64_t starts = words & ~(bare << 1 | bareCarry_);
    bareCarry_ = bare >> 63;
    return (marks | starts) & ~(inString ^ quotes);
  }

  [[MAPFOLD_AVX2, gnu::always_inline]] static __m256i load(const char* bytes) {
    return _mm256_loadu_si256(reinterpret_cast<const __m256i*>(bytes));
  }
  [[MAPFOLD_AVX2, gnu::always_inline]] static __m256i among(const std::array<char, 32>& table, __m256i bytes,
                                                            char ignored) {
    return _mm256_cmpeq_epi8(_mm256_shuffle_epi8(load(table.data()), bytes),
                             _mm256_or_si256(bytes, _mm256_set1_epi8(ignored)));
  }
  [[MAPFOLD_AVX2, gnu::always_inline]] static uint64_t topBits(__m256i low, __m256i high) {
    return static_cast<uint32_t>(_mm256_movemask_epi8(low)) | static_cast<uint64_t>(_mm256_movemask_epi8(high)) << 32;
  }

  uint64_t escapeCarry_ = 0;
  uint64_t oddCarry_ = 0;
  uint64_t bareCarry_ = 0;
  uint64_t inString_ = 0;
  uint64_t controlsInStrings_ = 0;
  /// The last block's tokens, and its offset.
  uint64_t waiting_ = 0;
  EightOffsets start_ = EightOffsets{} - 64;
};

class Avx2Scanner final : public TokenScanner {
 public:
  explicit Avx2Scanner(size_t capacity)
      : tokens_(std::make_unique_for_overwrite<uint32_t[]>(capacity + 8)),
        oddBlocks_(std::make_unique_for_overwrite<uint32_t[]>(capacity / Block::kSize + 1)) {}

  [[MAPFOLD_AVX2]] std::span<uint32_t> scan(std::string_view text, std::string_view& escapes) override {
    const size_t whole = text.size() / Block::kSize * Block::kSize;
    BlockPass pass(tokens_.get(), oddBlocks_.get());
    if (isOftenOdd_) {
      for (size_t at = 0; at < whole; at += Block::kSize) pass.read<true>(text.data() + at, at);
    } else {
      for (size_t at = 0; at < whole; at += Block::kSize) pass.read<false>(text.data() + at, at);
    }
    const Block last(text.data() + whole, text.size() - whole);
    pass.read<true>(reinterpret_cast<const char*>(&last), whole);
    pass.writeTokens();

    const std::string_view odd = oddPart(text, {oddBlocks_.get(), pass.oddBlocksEnd});
    isOftenOdd_ = odd.size() > text.size() / 3;
    if (!pass.stringsAreSound() || !isUtf8(odd)) return {};
    escapes = odd;
    return {tokens_.get(), pass.tokensEnd};
  }

 private:
  /// Those blocks side by side, or all of the text where that is less work. No escape or character is cut between them.
  std::string_view oddPart(std::string_view text, std::span<const uint32_t> blocks) {
    constexpr size_t kMostCopied = 256 << 10;
    const size_t bytes = blocks.size() * Block::kSize;
    if (bytes == 0) return {text.end(), text.end()};
    if (bytes > std::min(text.size() / 2, kMostCopied)) return text;
    char* const start = odd_.room(bytes);
    for (size_t i = 0; i < blocks.size(); ++i)
      std::memcpy(start + i * Block::kSize, text.data() + blocks[i], Block::kSize);
    start[bytes] = '\0';
    return {start, bytes - Block::kSize + std::min(text.size() - blocks.back(), Block::kSize)};
  }

  const std::unique_ptr<uint32_t[]> tokens_;
  const std::unique_ptr<uint32_t[]> oddBlocks_;
  Buffer odd_;
  /// Of the last text. Then to treat each block as odd costs less than to guess which are.
  bool isOftenOdd_ = false;
};

}  // namespace

std::unique_ptr<TokenScanner> makeAvx2Scanner(size_t capacity) { return std::make_unique<Avx2Scanner>(capacity); }

}  // namespace mapfold

#endif
