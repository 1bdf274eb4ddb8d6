#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/arena.hpp"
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

  EntryKey key;
  /// Only the start of a large entry has been read: its group and the start of its detail. So a merge of many runs
  /// holds one large entry, and not one for each.
  bool cut = false;
  bool marked = false;
  Entry* entry = nullptr;       ///< In memory.
  std::string_view savedState;  ///< Otherwise.
  bool* stateTaken = nullptr;   ///< Set it to take over the state of `entry`, and the duty to destroy it.
};

/// Entries in key order, in memory or on disk.
class Run {
 public:
  /// The start of a group, and about how many bytes of entries lie between the previous sample and this one.
  struct Sample {
    std::string group;
    uint64_t bytes;
  };
  static constexpr size_t kSampleKeyBytes = 64;

  virtual ~Run() = default;
  virtual uint64_t bytes() const = 0;
  /// Adds samples about `stride` bytes apart, or as near as the run allows.
  virtual void sample(uint64_t stride, std::vector<Sample>& samples) const = 0;
  /// Cursors on separate ranges may be used at the same time.
  virtual std::unique_ptr<RunCursor> open(const KeyRange& range, size_t bufferBytes) = 0;
};

/// Sorts the entries.
std::unique_ptr<Run> makeMemoryRun(EntryStore entries, uint64_t heapBytes);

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

 private:
  struct Head {
    Uint128 word;  ///< The key's first bytes, which decide most comparisons.
    RunCursor* cursor;
    size_t run;
  };
  /// A state that this merge has to destroy.
  struct Held {
    void* state = nullptr;
    std::unique_ptr<uint64_t[]> room;
  };

  static bool before(const Head& left, const Head& right);
  void advanceFront();
  void acquire(Held& held, size_t column);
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
std::unique_ptr<Run> writeDiskRun(const std::vector<Column>& columns, MergedEntries& entries,
                                  std::shared_ptr<File> file, const Interrupt& interrupt);

}  // namespace mapfold
