#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <string_view>

#include "base/instruction_set.hpp"
#include "base/simd.hpp"
#include "base/text.hpp"

/// A line ends at LF, CR LF or a lone CR.
namespace mapfold {

/// An LF at the start counts, so do not begin a text between CR and LF.
uint64_t countLineEnds(std::string_view text, InstructionSet set = bestInstructionSet());

/// Tells the line ends before each of many offsets of a text, which mostly rise. None may lie between CR and LF, and 64
/// bytes past the text must be readable.
class LineCounter {
 public:
  explicit LineCounter(InstructionSet set = bestInstructionSet()) : set_(set) {}

  /// The next call has another text.
  void reset() { start_ = size_ = before_[0] = 0; }
  uint64_t endsBefore(std::string_view text, size_t offset) {
    if (offset - start_ >= size_) moveTo(text, offset);
    const size_t at = offset - start_;
    return before_[at / 64] + static_cast<uint64_t>(std::popcount(ends_[at / 64] & ((uint64_t{1} << at % 64) - 1)));
  }

 private:
  static constexpr size_t kBlocks = 256;

  void moveTo(std::string_view text, size_t offset);

  InstructionSet set_;
  /// For each 64 bytes of one stretch: a bit for each line end, and how many the text has before them.
  std::array<uint64_t, kBlocks> ends_{};
  std::array<uint64_t, kBlocks + 1> before_{};
  size_t start_ = 0;
  size_t size_ = 0;
};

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
