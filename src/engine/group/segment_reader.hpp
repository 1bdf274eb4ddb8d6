#pragma once

#include <algorithm>
#include <vector>

#include "engine/exec/value_list.hpp"
#include "engine/group/segment_writer.hpp"
#include "value/packed_parts.hpp"

namespace mapfold {

/// Puts the values of one key's segments into a list, in input order. The stretches of several workers overlap, so it
/// merges them chunk by chunk.
class SegmentReader {
 public:
  /// Takes the segments in the order of their entries.
  void add(std::string_view detail, const Segment& segment, ValueList& list) {
    const uint64_t first = SegmentWriter::firstPieceOf(detail);
    readUpTo(first, list);
    readChunk({first, first, list.arena().copy(segment.packed())}, list);
  }
  /// Call it after the key's last.
  void finish(ValueList& list) { readUpTo(UINT64_MAX, list); }

 private:
  /// What is left of a segment, from the values of `piece` on.
  struct Rest {
    uint64_t piece;
    uint64_t firstPiece;
    std::string_view packed;
  };

  void readUpTo(uint64_t piece, ValueList& list) {
    while (!rests_.empty() && rests_.front().piece <= piece) {
      std::ranges::pop_heap(rests_, std::greater(), &Rest::piece);
      const Rest rest = rests_.back();
      rests_.pop_back();
      readChunk(rest, list);
    }
  }

  [[gnu::flatten]] void readChunk(const Rest& rest, ValueList& list) {
    ByteReader bytes(rest.packed);
    while (!bytes.atEnd() && bytes.rest()[0] != Segment::kMark) list.add(unpackInline(bytes, list.arena()));
    if (bytes.atEnd()) return;
    bytes.take(1);
    const auto chunk = bytes.raw<Segment::Chunk>();
    rests_.push_back({rest.firstPiece + chunk, rest.firstPiece, bytes.rest()});
    std::ranges::push_heap(rests_, std::greater(), &Rest::piece);
  }

  /// A heap, with at most one of each worker.
  std::vector<Rest> rests_;
};

}  // namespace mapfold
