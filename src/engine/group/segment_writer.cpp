#include "engine/group/segment_writer.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "base/words.hpp"

namespace mapfold {
namespace {

/// A count of bytes, then that many: short, and in numeric order.
void appendOrdinal(Buffer& out, uint64_t number) {
  const auto size = static_cast<size_t>(std::bit_width(number) + 7) / 8;
  out.push(static_cast<char>(size));
  if (size == 0) return;
  storeBytes(out.room(8), __builtin_bswap64(number << (64 - 8 * size)));
  out.grow(size);
}

}  // namespace

// A reader holds a segment of each worker at one time. The other size goes by that of chunks, so that tests reach it.
SegmentWriter::SegmentWriter(const Runtime& runtime, uint64_t firstPiece, bool byChunk)
    : byChunk_(byChunk),
      largeBytes_(std::min<size_t>(runtime.bufferBytes() / 4 / runtime.threads, 256 << 10)),
      fewSegments_(std::min<size_t>(runtime.chunkBytes, 64 << 10)),
      piece_(firstPiece) {
  startStretch();
  isOver_ = true;
}

uint64_t SegmentWriter::firstPieceOf(std::string_view detail) {
  ByteReader bytes(detail);
  uint64_t piece = 0;
  for (const char byte : bytes.take(bytes.raw<uint8_t>())) piece = piece << 8 | static_cast<uint8_t>(byte);
  return piece;
}

bool SegmentWriter::beginPiece(uint64_t piece) {
  if (std::exchange(piece_, piece) >= piece || !mayGoOn(piece)) {
    startStretch();
    isOver_ = false;
    return true;
  }
  chunk_ = static_cast<Segment::Chunk>(piece - firstPiece_);
  return false;
}

void SegmentWriter::beginEpoch(uint64_t epoch) {
  epoch_ = epoch;
  startStretch();
}

/// Where nearly all keys are new, a table of one chunk's keys does as well, and stays in the cache.
bool SegmentWriter::mayGoOn(uint64_t piece) {
  constexpr size_t kMostMadeForEachContinued = 16;
  constexpr size_t kRestingForEachTried = 32;
  if (byChunk_ || isOver_ || resting_ != 0 || piece - firstPiece_ >= Segment::kNoChunk) return false;
  if (made_ < judgeAt_) return true;
  if (made_ > kMostMadeForEachContinued * continued_) resting_ = kRestingForEachTried * fewSegments_;
  judgeAt_ += made_;
  made_ = continued_ = 0;
  return resting_ == 0;
}

void SegmentWriter::startStretch() {
  firstPiece_ = piece_;
  chunk_ = 0;
  resting_ -= std::min(resting_, made_);
  made_ = continued_ = 0;
  judgeAt_ = fewSegments_;
  detail_.clear();
  appendOrdinal(detail_, firstPiece_);
  appendOrdinal(detail_, epoch_);
}

size_t SegmentWriter::addAny(Segment& segment, Value value, bool inOrder) {
  constexpr size_t kMarkBytes = 1 + sizeof(Segment::Chunk);
  const bool isFirstOfChunk = segment.chunk() != chunk_;
  const bool isNew = segment.chunk() == Segment::kNoChunk;
  made_ += isNew ? 1 : 0;
  continued_ += isFirstOfChunk && !isNew ? 1 : 0;
  segment.setChunk(chunk_);

  packed_.clear();
  if (!isPrepacked(value)) pack(packed_, value);
  const std::string_view bytes = isPrepacked(value) ? value.bytes() : packed_.view();
  const bool marks = isFirstOfChunk && inOrder && chunk_ != 0;
  const size_t before = segment.heapBytes();
  char* to = segment.extend((marks ? kMarkBytes : 0) + bytes.size());
  if (marks) {
    *to = Segment::kMark;
    storeBytes(to + 1, chunk_);
    to += kMarkBytes;
  }
  copyAny(to, bytes);
  isOver_ = isOver_ || segment.heapBytes() > largeBytes_;
  return segment.heapBytes() - before;
}

}  // namespace mapfold
