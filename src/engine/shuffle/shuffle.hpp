#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "engine/exec/runtime.hpp"
#include "engine/shuffle/memory_run.hpp"

namespace mapfold {

/// Groups and sorts entries within the memory limit. Each worker adds to what it holds, and spills that as a sorted run
/// when it is full. Then the entries are arranged in pieces, which are read in parallel: all from memory or, if any
/// worker has spilled, all from a merge of runs.
class Shuffle {
 public:
  using Runs = std::vector<std::unique_ptr<DiskRun>>;
  static constexpr size_t kCopiesOfEntry = 4;

  /// Its writers share `bytes` of memory. Zero: all that the runtime has for groups. A piece starts at each of `cuts`.
  Shuffle(const Runtime& runtime, std::vector<Column> columns, size_t bytes = 0, std::vector<std::string> cuts = {})
      : runtime_(runtime),
        kinds_(std::move(columns)),
        bytes_(bytes != 0 ? bytes : runtime.groupBytes(1)),
        cuts_(std::move(cuts)) {}

  const Runtime& runtime() const { return runtime_; }
  const EntryKinds& kinds() const { return kinds_; }
  size_t bytes() const { return bytes_; }

  // For writers, on any thread.
  std::unique_ptr<HeldEntries> newHeld(size_t budget) const;
  std::unique_ptr<DiskRun> spill(std::unique_ptr<HeldEntries> held, size_t budget, std::shared_ptr<File> file) const;
  std::unique_ptr<DiskRun> mergeRuns(Runs runs, size_t budget, const std::shared_ptr<File>& file) const;
  void add(std::unique_ptr<HeldEntries> held, Runs runs, size_t largestEntry);

  /// Returns the number of pieces, which are in key order unless that is waived. Call it when every writer has
  /// finished, on any thread. Only the first call does anything.
  size_t arrange(size_t mostWorkers = SIZE_MAX, bool groupsInAnyOrder = false);
  /// How many workers may read at one time: each holds several copies of an entry.
  size_t mostReaders() const { return std::max<size_t>(bytes_ / (kCopiesOfEntry * largestEntry_ + 1), 1); }
  /// The piece that starts at one of the cuts.
  size_t pieceAt(const std::string& cut) const;
  /// A state can be taken once. Separate pieces may be read at the same time. `scratch` saves a reader's allocations.
  MergedEntries read(size_t firstPiece, size_t endPiece, std::shared_ptr<MemoryRun::Scratch> scratch = {});
  /// All entries, in key order.
  MergedEntries read(size_t mostWorkers = SIZE_MAX) { return read(0, arrange(mostWorkers)); }

 private:
  size_t pieceBytes() const;
  void spillHeld(size_t workers);
  void mergeToFit(Runs& runs, size_t budget, std::shared_ptr<File> file) const;
  MergedEntries merge(std::span<const std::unique_ptr<DiskRun>> runs, const KeyRange& range) const;

  const Runtime& runtime_;
  const EntryKinds kinds_;
  const size_t bytes_;
  const std::vector<std::string> cuts_;
  size_t largestEntry_ = 0;
  std::mutex mutex_;
  std::vector<std::unique_ptr<HeldEntries>> held_;
  Runs runs_;
  bool arranged_ = false;
  std::optional<MemoryRun> memory_;
  std::vector<std::string> splitters_;
};

}  // namespace mapfold
