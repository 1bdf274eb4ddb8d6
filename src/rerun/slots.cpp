#include "rerun/slots.hpp"

#include <algorithm>

namespace mapfold {

void assignSlots(std::span<uint64_t> slots) {
  constexpr uint64_t kEnd = uint64_t{1} << 35;
  constexpr uint64_t kStride = 1 << 13;
  // A file that comes between two others is mostly the first of a series, so it leaves most of the gap.
  constexpr uint64_t kSpare = 64;
  uint64_t low = 0;
  size_t first = 0;
  for (size_t index = 0; index <= slots.size(); ++index) {
    const uint64_t high = index < slots.size() ? slots[index] : kEnd;
    const uint64_t count = index - first;
    if (high <= low + count || high + (slots.size() - index) > kEnd) continue;
    const uint64_t step = std::clamp<uint64_t>((high - low) / (count + 1) / kSpare, 1, kStride);
    if (first == 0) low = (high == kEnd ? kEnd / 2 : high) - step * (count + 1);
    for (; first < index; ++first) slots[first] = low += step;
    low = high;
    first = index + 1;
  }
}

}  // namespace mapfold
