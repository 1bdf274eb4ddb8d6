#pragma once

#include <array>
#include <functional>
#include <vector>

#include "base/arena.hpp"
#include "base/file.hpp"
#include "base/pages.hpp"
#include "engine/exec/plan_run.hpp"
#include "input/chunks/batch_builder.hpp"

namespace mapfold {

/// The documents of the other side of a lookup or a join, found by the hashes of their keys: now and then also by a
/// hash that they do not have. The documents and the index each lie in memory up to half of a budget, and past it in a
/// temporary file. Once made, any thread may read it.
class ForeignTable {
 public:
  /// Names a document. The order is that of the input.
  using Ref = uint64_t;
  /// Appends the hashes that a row is to be found by. It may leave values in the arena.
  using Hasher = std::function<void(const Batch& batch, size_t row, Arena& arena, std::vector<uint64_t>& hashes)>;

  /// One worker's way to make what a table takes, where the documents have a form of their own.
  class Records final : private Locator {
   public:
    /// `write(Buffer&)` appends the document. No hash may come twice.
    template <class Write>
    [[gnu::always_inline]] void add(std::span<const uint64_t> hashes, const Write& write) {
      const size_t start = bytes_.size();
      for (const uint64_t hash : hashes) {
        slots_.appendRaw(hash);
        slots_.appendRaw(Ref{start});
      }
      bytes_.appendRaw(uint32_t{0});
      write(bytes_);
      const size_t size = bytes_.size() - start - sizeof(uint32_t);
      if (size > UINT32_MAX) throw Error("cannot join a document of more than 4 GiB");
      storeBytes(bytes_.data() + start, static_cast<uint32_t>(size));
    }
    size_t bytes() const { return bytes_.size(); }
    /// Gives all that were added, as one document. False if the sink has ended the chunk.
    bool passOn(DocumentSink& next);

   private:
    Place locate(uint64_t /*mark*/) const override { return {}; }

    Buffer slots_;
    Buffer bytes_;
    BatchBuilder builder_{PathSet::all(), *this};
  };

  /// Reads a source of `Records` to its end.
  ForeignTable(PlanRun& run, std::unique_ptr<Source> records, size_t budget);
  /// The same for a source of documents, which `load` gives back. Each worker gets a hasher of its own.
  ForeignTable(PlanRun& run, std::unique_ptr<Source> source, const std::function<Hasher()>& makeHasher, size_t budget);

  static constexpr Ref kNone = UINT64_MAX;
  static constexpr Ref kUnknown = UINT64_MAX - 1;
  /// Gives for each odd hash its one document, `kNone`, or `kUnknown` where only `find` can tell. All of their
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
  // What these two give lasts as long as this and the arena.
  std::string_view recordAt(Ref ref, Arena& arena) const {
    if (ref >= memoryBytes_) return readRecord(ref, arena);
    return {documents_.data() + ref + sizeof(uint32_t), loadBytes<uint32_t>(documents_.data() + ref)};
  }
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
  /// In memory, a slot is one word: the ref, and below it so many of the hash's low bits.
  static constexpr int kTagBits = 24;
  static constexpr uint64_t kTagMask = (uint64_t{1} << kTagBits) - 1;
  /// One line of the cache. Slots are in the order of their refs, and those that do not fit lie side by side in
  /// `more_`.
  struct Bucket {
    static constexpr size_t kSlots = 7;
    std::array<uint64_t, kSlots> slots;
    uint32_t count;
    uint32_t firstOfMore;
  };

  size_t bucketOf(uint64_t hash) const { return (hash >> 32) * bucketCount_ >> 32; }
  std::array<std::span<const uint64_t>, 2> slotsOf(const Bucket& bucket) const;
  std::string_view readRecord(Ref ref, Arena& arena) const;
  std::vector<Slot> readPage(size_t page) const;
  /// Appends up to `most` documents of one hash, and returns the next, or `kNone`.
  Ref findFrom(Slot first, size_t most, std::vector<Ref>& refs) const;

  /// Each document is its size in four bytes, and its record. The first `memoryBytes_` are here.
  Pages documents_;
  uint64_t memoryBytes_ = 0;
  Ref endRef_ = 0;
  File documentFile_;

  size_t slotCount_ = 0;
  size_t bucketCount_ = 0;
  Pages buckets_;
  Pages more_;
  File slotFile_;
  /// Of each page.
  std::vector<Slot> firstSlots_;
};

}  // namespace mapfold
