#include "input/json/brackets.hpp"

#include <bit>

#include "base/vectors.hpp"

namespace mapfold {
namespace {

template <class Vectors>
[[gnu::always_inline]] inline BracketScan scan(Vectors /*vectors*/, std::string_view text, bool one) {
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
    const uint64_t quotes = Vectors::find(bytes, '"') & ~escapedBytes(Vectors::find(bytes, '\\'), escapeCarry);
    const uint64_t inString = Vectors::prefixXor(quotes) ^ stringCarry;
    stringCarry = 0 - (inString >> 63);
    const uint64_t shellSyntax = Vectors::find(bytes, '/', 8);  // or '
    const uint64_t trouble = (Vectors::find(bytes, '\n') & inString) | (shellSyntax & ~inString);
    const uint64_t trusted = ~inString & (trouble - 1) & ~trouble;
    const uint64_t opens = Vectors::find(bytes, '{', 0x20) & trusted;
    for (uint64_t closes = Vectors::find(bytes, '}', 0x20) & trusted; closes != 0; closes &= closes - 1) {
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

}  // namespace

BracketScan scanBrackets(std::string_view text, bool one, InstructionSet set) {
  return withVectors(set, [=](auto vectors) MAPFOLD_INLINE { return scan(vectors, text, one); });
}

}  // namespace mapfold
