#pragma once

#include <bit>
#include <string_view>

#include "base/simd.hpp"
#include "base/text.hpp"

namespace mapfold {

/// Just after the last CR or LF. Zero if there is none.
inline size_t afterLastLineEnd(std::string_view text) {
  size_t size = text.size();
  for (; size >= Block::kSize; size -= Block::kSize) {
    const Block block(text.data() + size - Block::kSize);
    const uint64_t ends = block.where([](Block::Lane lane) { return (lane == '\n') | (lane == '\r'); });
    if (ends != 0) return size - static_cast<size_t>(std::countl_zero(ends));
  }
  while (size > 0 && !isLineEnd(text[size - 1])) --size;
  return size;
}

}  // namespace mapfold
