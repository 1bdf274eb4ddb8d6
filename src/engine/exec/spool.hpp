#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "base/file.hpp"
#include "base/paged_arena.hpp"
#include "engine/exec/output.hpp"
#include "input/source.hpp"

namespace mapfold {

/// Documents between two stages or jobs: in memory up to a limit, and past it in a temporary file.
/// Fill it from one thread at a time and call `finish`; then any number of readers may share it.
class Spool {
 public:
  /// In the line of a document, it stands for `kTotalsMark`, which `source` sets again.
  static constexpr uint64_t kTotalsLine = uint64_t{1} << 62;

  struct Block {
    std::string_view bytes;  ///< Empty if they are in the file.
    uint64_t offset;
    size_t size;
    uint64_t documentsBefore;
  };

  /// `name` stands for the file and the collection of documents that have no place yet. Their line is their number.
  Spool(const Runtime& runtime, std::string name);

  Output output();
  void add(Value document);
  void finish();

  uint64_t size() const { return documents_; }
  /// The documents after the first `skip`. `watcher` hears how far they have been read.
  static std::unique_ptr<Source> source(std::shared_ptr<const Spool> spool, uint64_t skip = 0,
                                        const Runtime* watcher = nullptr);
  /// The same as a plan's input.
  static auto opener(std::shared_ptr<const Spool> spool) {
    return [all = std::move(spool)](const PathSet& /*paths*/) { return source(all); };
  }

  /// The first document whose `_id` equals the key, or a missing value. The first call indexes all of them.
  OwnedValue lookUp(Value key) const;

  /// The bytes that its `output` was given, whatever they are. No write is cut.
  void forEachBlock(const std::function<void(std::string_view)>& visit) const;
  const std::vector<Block>& blocks() const { return blocks_; }
  /// The bytes of one, which may be put in the buffer.
  std::string_view load(size_t block, Buffer& buffer) const;

  /// Reads a spool from start to end on one thread.
  class Cursor {
   public:
    explicit Cursor(const Spool& spool) : spool_(spool) {}
    /// Lasts until the next call. Missing at the end.
    Value next();

   private:
    const Spool& spool_;
    size_t block_ = 0;
    Buffer buffer_;
    ByteReader rest_{{}};
    Arena arena_;
  };

 private:
  class Reader;
  class Reading;

  /// Where a document lies, by the hash of its `_id`.
  struct IdSlot {
    uint32_t hash;
    uint32_t block;
    uint32_t offset;
    uint32_t size;
    auto operator<=>(const IdSlot&) const = default;
  };

  void indexIds() const;
  void count(uint64_t documents);
  void closeBlock();
  void addBlock(std::string_view bytes, uint64_t documents);

  std::string name_;
  size_t budget_;
  size_t blockBytes_;
  std::filesystem::path tempDir_;
  Buffer pending_;
  uint64_t pendingDocuments_ = 0;
  uint64_t documents_ = 0;
  uint64_t bytes_ = 0;
  std::vector<Block> blocks_;
  PagedArena memory_;
  File file_;
  uint64_t fileBytes_ = 0;
  mutable std::once_flag indexed_;
  /// Sorted.
  mutable std::vector<IdSlot> ids_;
};

/// Runs `produce` into a new spool. `name` is as for `Spool`.
std::shared_ptr<const Spool> spooled(const Runtime& runtime, std::string name,
                                     const std::function<void(const Output&)>& produce);

/// An output that shows each document to `visit`, in order and one at a time.
Output visiting(std::function<void(const Document&)> visit);

/// Reads the next document of `Output::Encoding::Packed`. `place` must be that of the document before.
Value decodeDocument(ByteReader& in, Arena& arena, Place& place);
/// Its first part, which a packed value follows.
inline void decodePlace(ByteReader& in, Place& place) {
  const uint64_t lineAndNewFile = in.varint();
  place.line = lineAndNewFile / 2;
  if (lineAndNewFile % 2 != 0) {
    place.file = in.sized();
    place.collection = in.sized();
  }
}

}  // namespace mapfold
