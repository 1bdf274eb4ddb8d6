#pragma once

#include <functional>
#include <vector>

#include "base/arena.hpp"
#include "base/file.hpp"
#include "base/pages.hpp"
#include "engine/exec/plan_run.hpp"

namespace mapfold {

/// The documents of a `$lookup`'s other collection, found by the hashes of their keys. The documents and the index each
/// lie in memory up to half of a budget, and past it in a temporary file. Once made, any thread may read it.
class ForeignTable {
 public:
  /// Names a document. The order is that of the input.
  using Ref = uint64_t;
  /// Appends the hashes that a row is to be found by. It may leave values in the arena.
  using Hasher = std::function<void(const Batch& batch, size_t row, Arena& arena, std::vector<uint64_t>& hashes)>;

  /// Reads the source to its end. Each worker gets a hasher of its own.
  ForeignTable(PlanRun& run, std::unique_ptr<Source> source, const std::function<Hasher()>& makeHasher, size_t budget);

  static constexpr Ref kNone = UINT64_MAX;
  static constexpr Ref kUnknown = UINT64_MAX - 1;
  /// Gives for each hash but zero its one document, `kNone`, or `kUnknown` where only `find` can tell. All of their
  /// cache misses overlap, and so do those of `load`.
  void findSingles(std::span<const uint64_t> hashes, Ref* refs) const;
  /// Sets `refs` to the documents from `from` on that have any of the hashes, in order: as many as it can tell from
  /// `most` of each hash. Returns where to go on, or `kNone`.
  Ref find(std::span<const uint64_t> hashes, Ref from, size_t most, std::vector<Ref>& refs) const;
  /// Appends every document that has any hash, in order.
  void findAll(std::vector<Ref>& refs) const;
  /// All refs are less than this, and differ by `kLeastRefStep` at least.
  Ref endRef() const { return endRef_; }
  static constexpr Ref kLeastRefStep = 4;
  /// It lasts as long as this and the arena.
  Value load(Ref ref, Arena& arena) const;

 private:
  class Filler;

  struct Slot {
    uint64_t hash;
    Ref ref;
    auto operator<=>(const Slot&) const = default;
  };
  /// On disk, the index is sorted and read by the page.
  static constexpr size_t kSlotsPerPage = 256;
  /// Few buckets have more.
  static constexpr size_t kSlotsAtOnce = 4;

  size_t bucketOf(uint64_t hash) const { return hash >> shift_; }
  std::vector<Slot> readPage(size_t page) const;
  /// Appends up to `most` documents of one hash, and returns the next, or `kNone`.
  Ref findFrom(Slot first, size_t most, std::vector<Ref>& refs) const;

  /// Each document is its size in four bytes, and its packed form. The first `memoryBytes_` are here.
  Pages documents_;
  uint64_t memoryBytes_ = 0;
  Ref endRef_ = 0;
  File documentFile_;

  size_t slotCount_ = 0;
  /// The slots by bucket, and where each bucket starts.
  Pages slots_;
  Pages starts_;
  int shift_ = 63;
  File slotFile_;
  /// Of each page.
  std::vector<Slot> firstSlots_;
};

}  // namespace mapfold
