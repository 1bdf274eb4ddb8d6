#pragma once

#include <memory>
#include <string>
#include <vector>

#include "engine/shuffle/entry_sort.hpp"
#include "engine/shuffle/partitions.hpp"
#include "engine/shuffle/run.hpp"

namespace mapfold {

/// Entries in memory, divided into pieces that are put in order only when they are read, in the cache.
///
/// Partitions are folded first, one at a time. What is left of them moves to pieces that are ranges of keys, in the
/// blocks that this frees. Where no order is needed, the partitions themselves are the pieces.
class MemoryRun {
 public:
  struct Terms {
    const Interrupt& interrupt;
    size_t workers;
    size_t pieceBytes;
    /// Each worker has a block open for each piece, so this much memory bounds their number.
    size_t spareBytes;
    /// Groups at which a piece must start.
    std::vector<std::string> cuts{};
    /// These are all of the shuffle's entries, so they may be counted: see `Column::countedIn`.
    bool isWhole = false;
    /// A group's entries must still come together, in order.
    bool groupsInAnyOrder = false;
  };
  /// What a reader keeps from one piece to the next.
  struct Scratch {
    explicit Scratch(const EntryKinds& kinds) : folder(kinds) {}
    PartitionFolder folder;
    EntrySorter sorter;
  };

  MemoryRun(const EntryKinds& kinds, std::vector<std::unique_ptr<HeldEntries>> held, const Terms& terms);
  ~MemoryRun();

  size_t pieceCount() const { return pieces_.size(); }
  /// Where each piece but the first starts, if they are ranges.
  const std::vector<std::string>& splitters() const { return splitters_; }
  /// Cursors on separate pieces may be used at the same time. One that has states can be read once.
  std::unique_ptr<RunCursor> open(size_t firstPiece, size_t endPiece, std::shared_ptr<Scratch> scratch);

 private:
  class Cursor;

  std::vector<HashPartition*> partition(size_t index) const;
  std::vector<KeySample> samples(size_t pieceBytes) const;
  void moveToRanges(const Terms& terms, bool partitioned, bool counts);
  void destroyRanges();

  const EntryKinds& kinds_;
  std::vector<std::unique_ptr<HeldEntries>> held_;
  std::vector<std::string> splitters_;
  /// By worker and range.
  std::vector<std::vector<Chain>> ranges_;
  std::vector<std::vector<Chain*>> pieces_;
  bool piecesArePartitions_ = false;
  /// Entries in a piece may have the same key.
  bool mayRepeat_ = true;
};

}  // namespace mapfold
