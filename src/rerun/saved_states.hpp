#pragma once

#include <functional>

#include "engine/shuffle/shuffle_writer.hpp"

/// A shuffle's entries as blocks of bytes, each of which starts with its size.
namespace mapfold {

using BlockTaker = std::function<void(std::string_view block)>;

/// Empties the shuffle.
void saveStates(Shuffle& shuffle, size_t workers, const BlockTaker& take);
void restoreStates(std::string_view block, ShuffleWriter& writer);

/// Reads the blocks that lie one after another in this range of a `File`, or of what reads like one.
void readBlocks(const auto& file, uint64_t from, uint64_t to, const BlockTaker& take) {
  Buffer block;
  for (uint64_t size = 0; from < to; from += size) {
    file.readAt(from, reinterpret_cast<char*>(&size), sizeof size);
    if (size < sizeof size || size > to - from) ByteReader::fail();
    file.readAt(from, block.room(size), size);
    take({block.data(), size});
  }
}

}  // namespace mapfold
