#pragma once

#include <algorithm>
#include <bit>
#include <string_view>

#include "base/simd.hpp"
#include "base/text.hpp"

/// A line ends at LF, CR LF or a lone CR.
namespace mapfold {

/// An LF at the start counts, so do not begin a text between CR and LF.
inline uint64_t countLineEnds(std::string_view text) {
  using Lane = Block::Lane;
  constexpr size_t kRound = 63 * Block::kSize;  // what a lane's bytes can count
  uint64_t count = 0;
  size_t at = 0;
  const auto feedsAt = [&](size_t lane) { return loadBytes<Lane>(text.data() + at + lane * sizeof(Lane)) == '\n'; };
  while (text.size() - at >= Block::kSize) {
    Lane feeds{};
    for (const size_t end = at + std::min(kRound, (text.size() - at) & ~(Block::kSize - 1)); at < end;
         at += Block::kSize) {
      feeds -= reinterpret_cast<Lane>((feedsAt(0) + feedsAt(1)) + (feedsAt(2) + feedsAt(3)));
    }
    for (size_t i = 0; i < sizeof(Lane); ++i) count += feeds[i];
  }
  count += static_cast<uint64_t>(std::count(text.begin() + at, text.end(), '\n'));
  for (at = text.find('\r'); at != std::string_view::npos; at = text.find('\r', at + 1)) {
    if (at + 1 == text.size() || text[at + 1] != '\n') ++count;
  }
  return count;
}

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
