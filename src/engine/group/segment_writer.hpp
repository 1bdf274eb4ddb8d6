#pragma once

#include "engine/exec/runtime.hpp"
#include "engine/group/segment.hpp"

namespace mapfold {

/// One worker's way to fill segments, and its choice of the stretches that they cover. A segment costs much more than a
/// value, so a stretch goes on while keys come back in it, and until a segment is large.
class SegmentWriter {
 public:
  /// It starts with `firstPiece`, which all workers have. `byChunk`: no stretch has more than one.
  SegmentWriter(const Runtime& runtime, uint64_t firstPiece, bool byChunk);

  /// True if it starts a stretch.
  bool beginPiece(uint64_t piece);
  /// Starts a stretch here, as the shuffle has forgotten the segments so far.
  void beginEpoch(uint64_t epoch);

  /// Ends the key of a segment of this stretch. A key's segments then sort by their first pieces.
  void appendDetail(Buffer& key) const {
    std::memcpy(key.room(kMostDetailBytes), detail_.data(), kMostDetailBytes);
    key.grow(detail_.size());
  }
  static uint64_t firstPieceOf(std::string_view detail);

  /// Stands for the value that has these packed bytes. Only `add` takes it.
  static Value prepacked(std::string_view bytes) { return Value::fromBytes(Type::Code, bytes, UINT8_MAX); }
  static bool isPrepacked(Value value) { return value.type() == Type::Code && value.binarySubtype() == UINT8_MAX; }

  /// Returns the growth of the segment's heap memory.
  [[gnu::always_inline]] size_t add(Segment& segment, Value value, bool inOrder) {
    return segment.chunk() == chunk_ && segment.addQuickly(value) ? 0 : addAny(segment, value, inOrder);
  }

 private:
  static constexpr size_t kMostDetailBytes = 24;

  size_t addAny(Segment& segment, Value value, bool inOrder);
  bool mayGoOn(uint64_t piece);
  void startStretch();

  const bool byChunk_;
  const size_t largeBytes_;
  const size_t fewSegments_;

  uint64_t piece_;
  uint64_t epoch_ = 0;
  uint64_t firstPiece_ = 0;
  Segment::Chunk chunk_ = 0;
  Buffer detail_;
  Buffer packed_;

  /// It ends with this piece.
  bool isOver_ = false;
  /// Since it was last judged: the new segments, and how often one went on in another chunk.
  size_t made_ = 0;
  size_t continued_ = 0;
  size_t judgeAt_ = 0;
  /// Each chunk is a stretch until so many more segments have been made.
  size_t resting_ = 0;
};

}  // namespace mapfold
