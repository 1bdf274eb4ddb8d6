#pragma once

#include <cstdint>
#include <span>

/// States hold the positions of their emits, so a file needs a number that stays the same from run to run and yet
/// orders it among the others: its *slot*. Slots have gaps, for files that come between.
namespace mapfold {

/// Zero stands for none.
constexpr uint64_t firstPieceOf(uint64_t slot) { return slot << 28; }

/// Makes the slots ascend, and changes few of those that the files have.
void assignSlots(std::span<uint64_t> slots);

}  // namespace mapfold
