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
  constexpr size_t kRound = 255 * sizeof(Lane);  // what a lane's bytes can count
  uint64_t count = 0;
  Lane returns{};
  size_t at = 0;
  while (text.size() - at >= sizeof(Lane)) {
    Lane feeds{};
    const size_t end = at + std::min(kRound, (text.size() - at) & ~(sizeof(Lane) - 1));
#pragma GCC unroll 4
    for (; at < end; at += sizeof(Lane)) {
      const auto lane = loadBytes<Lane>(text.data() + at);
      feeds -= reinterpret_cast<Lane>(lane == '\n');
      returns |= reinterpret_cast<Lane>(lane == '\r');
    }
    for (size_t i = 0; i < sizeof(Lane); ++i) count += feeds[i];
  }
  count += static_cast<uint64_t>(std::count(text.begin() + at, text.end(), '\n'));
  for (at = text.find('\r', __builtin_bit_cast(Uint128, returns) != 0 ? 0 : at); at != std::string_view::npos;
       at = text.find('\r', at + 1)) {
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
