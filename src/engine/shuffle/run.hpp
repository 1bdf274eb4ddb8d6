#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/arena.hpp"
#include "base/file.hpp"
#include "base/interrupt.hpp"
#include "engine/shuffle/entry.hpp"

namespace mapfold {

/// The groups from `low` up to, but not with, `high`. An empty `high` has no bound.
struct KeyRange {
  std::string low;
  std::string high;
};

/// Reads a run in order. What it shows lasts until `advance`.
class RunCursor {
 public:
  virtual ~RunCursor() = default;
  /// Moves to the first entry, and then to the next. False at the end.
  virtual bool advance() = 0;
  /// Reads the rest of an entry that is `cut`.
  virtual void complete() {}
  /// The current entry and all that follow, if they are at hand in memory. Otherwise none.
  virtual std::span<Entry* const> rest(bool /*onlyWholeGroups*/) { return {}; }

  EntryKey key;
  /// Only the start of a large entry has been read: its group and the start of its detail. So a merge of many runs
  /// holds one large entry, and not one for each.
  bool cut = false;
  bool marked = false;
  /// An entry in memory keeps its state, at least until the cursor has moved past the next entry.
  Entry* entry = nullptr;
  std::string_view savedState;  ///< Otherwise.
};

/// The start of a group, and about how many bytes of entries it stands for.
struct KeySample {
  static constexpr size_t kMostBytes = 256;

  std::string group;
  uint64_t bytes;
};

/// Where the second and each later range starts, for ranges of about `bytes` and `leastSamples`. All `cuts` are there.
std::vector<std::string> splittersOf(std::vector<KeySample> samples, uint64_t bytes, size_t leastSamples,
                                     std::vector<std::string> cuts);

/// Entries in key order, in a temporary file.
class DiskRun {
 public:
  virtual ~DiskRun() = default;
  /// A cursor holds the whole group of its entry.
  virtual size_t largestGroup() const = 0;
  virtual void sample(std::vector<KeySample>& samples) const = 0;
  /// Cursors on separate ranges may be used at the same time.
  virtual std::unique_ptr<RunCursor> open(const KeyRange& range, size_t bufferBytes) = 0;
};

/// Merges runs. Entries with equal keys become one, in the order of their runs.
class MergedEntries {
 public:
  MergedEntries(const std::vector<Column>& columns, std::vector<std::unique_ptr<RunCursor>> cursors);
  MergedEntries(const MergedEntries&) = delete;
  ~MergedEntries();

  bool atEnd() const { return heap_.empty(); }
  /// The key that `take` will give, perhaps with only the start of its detail. It lasts until then.
  const EntryKey& peek() const { return heap_.front().cursor->key; }

  /// That key lasts as long as its run.
  bool peekLasts() const { return heap_.front().cursor->entry != nullptr; }

  struct Taken {
    EntryKey key;  ///< Lasts until the next `take`.
    bool marked;
    void* state;  ///< Lasts until the next `take` from the same column.
    bool lasts;   ///< The key lasts as long as its run.
  };
  Taken take();
  /// Takes all that are left if they are at hand in memory, and otherwise none. They last as long as this.
  std::span<Entry* const> takeRest(bool onlyWholeGroups = false);

 private:
  struct Head {
    Uint128 word;  ///< The key's first bytes, which decide most comparisons.
    RunCursor* cursor;
    size_t run;
  };
  /// A state that was loaded, and that this merge has to destroy.
  struct Held {
    void* state = nullptr;
    std::unique_ptr<uint64_t[]> room;
  };

  static bool before(const Head& left, const Head& right);
  void advanceFront();
  void* acquire(Held& held, size_t column);
  void release(Held& held, size_t column);

  const std::vector<Column>& columns_;
  std::vector<std::unique_ptr<RunCursor>> cursors_;
  std::vector<Head> heap_;
  std::vector<Held> held_;
  std::vector<Held> merging_;
  Buffer key_;
  Arena arena_;
};

/// Writes all of `entries` at the end of `file`, which other runs share.
std::unique_ptr<DiskRun> writeDiskRun(const std::vector<Column>& columns, MergedEntries& entries,
                                      std::shared_ptr<File> file, const Interrupt& interrupt);

}  // namespace mapfold
