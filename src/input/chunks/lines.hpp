#pragma once

#include <algorithm>
#include <bit>
#include <string_view>

#include "base/instruction_set.hpp"
#include "base/simd.hpp"
#include "base/text.hpp"

/// A line ends at LF, CR LF or a lone CR.
namespace mapfold {

/// An LF at the start counts, so do not begin a text between CR and LF.
uint64_t countLineEnds(std::string_view text, InstructionSet set = bestInstructionSet());
/// The same, and quicker for a line or two. 64 bytes past the text must be readable.
uint64_t countPaddedLineEnds(std::string_view text, InstructionSet set);

/// The offset of the first CR or LF from `from` on, or the text's size.
inline size_t findLineEnd(std::string_view text, size_t from) {
  for (; from < text.size(); from += Block::kSize) {
    const Block block(text.data() + from, text.size() - from);
    const uint64_t ends = block.where([](Block::Lane lane) { return (lane == '\n') | (lane == '\r'); });
    if (ends != 0) return from + static_cast<size_t>(std::countr_zero(ends));
  }
  return text.size();
}

/// The start of the line after the one that ends at `end`.
inline size_t nextLineStart(std::string_view text, size_t end) {
  return std::min(end + (text.substr(end).starts_with("\r\n") ? 2 : 1), text.size());
}

}  // namespace mapfold
