#include "engine/shuffle/shuffle.hpp"

#include <algorithm>
#include <atomic>

#include "base/parallel.hpp"

namespace mapfold {
namespace {

MergedEntries entriesOf(const EntryKinds& kinds, std::unique_ptr<RunCursor> cursor) {
  std::vector<std::unique_ptr<RunCursor>> cursors;
  cursors.push_back(std::move(cursor));
  return {kinds.columns(), std::move(cursors)};
}

}  // namespace

/// With what sorting it takes, a piece fits a core's cache. Its output waits in memory for its turn.
size_t Shuffle::pieceBytes() const { return std::min<uint64_t>(4 * runtime_.chunkBytes, runtime_.bufferBytes()); }

std::unique_ptr<HeldEntries> Shuffle::newHeld(size_t budget) const {
  // Every partition and every range has a block that is partly empty.
  const size_t blockBytes =
      std::min(budget / 8 / std::max(HeldEntries::kPartitions, cuts_.size()), runtime_.chunkBytes / 8);
  return std::make_unique<HeldEntries>(kinds_, std::clamp<size_t>(std::bit_floor(blockBytes), 256, 16 << 10));
}

std::unique_ptr<DiskRun> Shuffle::spill(std::unique_ptr<HeldEntries> held, size_t budget,
                                        std::shared_ptr<File> file) const {
  std::vector<std::unique_ptr<HeldEntries>> alone;
  alone.push_back(std::move(held));
  MemoryRun run(kinds_, std::move(alone), {runtime_.interrupt, 1, pieceBytes(), budget / 8});
  MergedEntries entries =
      entriesOf(kinds_, run.open(0, run.pieceCount(), std::make_shared<MemoryRun::Scratch>(kinds_)));
  return writeDiskRun(kinds_.columns(), entries, std::move(file), runtime_.interrupt);
}

std::unique_ptr<DiskRun> Shuffle::mergeRuns(Runs runs, size_t budget, const std::shared_ptr<File>& file) const {
  mergeToFit(runs, budget, file);
  MergedEntries entries = merge(runs, {});
  return writeDiskRun(kinds_.columns(), entries, file, runtime_.interrupt);
}

/// Where groups are very large, leaves so few runs that a group of each fits in half of the budget.
void Shuffle::mergeToFit(Runs& runs, size_t budget, std::shared_ptr<File> file) const {
  size_t largest = 1;
  for (const auto& run : runs) largest = std::max(largest, run->largestGroup());
  const size_t most = std::max<size_t>(budget / 2 / largest, 2);
  for (size_t first = 0; runs.size() > most; first = first + 2 < runs.size() ? first + 1 : 0) {
    if (file == nullptr) file = std::make_shared<File>(File::temporary(runtime_.tempDir));
    const std::span some =
        std::span(runs).subspan(first, std::min({most, runs.size() - most + 1, runs.size() - first}));
    Runs taken(std::make_move_iterator(some.begin()), std::make_move_iterator(some.end()));
    some[0] = mergeRuns(std::move(taken), budget, file);
    std::erase(runs, nullptr);
  }
}

void Shuffle::add(std::unique_ptr<HeldEntries> held, Runs runs, size_t largestEntry) {
  const std::lock_guard lock(mutex_);
  largestEntry_ = std::max(largestEntry_, largestEntry);
  if (held->count != 0) held_.push_back(std::move(held));
  std::ranges::move(runs, std::back_inserter(runs_));
}

void Shuffle::spillHeld(size_t workers) {
  const size_t first = runs_.size();
  runs_.resize(first + held_.size());
  std::atomic<size_t> next = 0;
  runWorkers(std::min(workers, held_.size()), [&] {
    std::shared_ptr<File> file;
    for (size_t i = 0; (i = next++) < held_.size();) {
      if (file == nullptr) file = std::make_shared<File>(File::temporary(runtime_.tempDir));
      runs_[first + i] = spill(std::move(held_[i]), bytes_ / held_.size(), file);
    }
  });
}

size_t Shuffle::arrange(size_t mostWorkers, bool groupsInAnyOrder) {
  const std::lock_guard lock(mutex_);
  if (!arranged_) {
    const size_t workers = std::min<size_t>(mostWorkers, runtime_.threads);
    if (runs_.empty()) {
      memory_.emplace(
          kinds_, std::move(held_),
          MemoryRun::Terms{runtime_.interrupt, workers, pieceBytes(), bytes_ / 8, cuts_, true, groupsInAnyOrder});
      splitters_ = memory_->splitters();
    } else {
      spillHeld(workers);
      mergeToFit(runs_, bytes_ / std::min(workers, mostReaders()), nullptr);
      std::vector<KeySample> samples;
      for (const auto& run : runs_) run->sample(samples);
      // Each piece opens every run, so these are larger.
      splitters_ = splittersOf(std::move(samples), std::min<uint64_t>(4 * pieceBytes(), runtime_.bufferBytes()),
                               3 * runs_.size(), cuts_);
    }
    arranged_ = true;
  }
  return memory_ ? memory_->pieceCount() : splitters_.size() + 1;
}

size_t Shuffle::pieceAt(const std::string& cut) const {
  return static_cast<size_t>(std::ranges::upper_bound(splitters_, cut) - splitters_.begin());
}

MergedEntries Shuffle::read(size_t firstPiece, size_t endPiece, std::shared_ptr<MemoryRun::Scratch> scratch) {
  if (!memory_)
    return merge(runs_, {firstPiece == 0 ? "" : splitters_[firstPiece - 1],
                         endPiece > splitters_.size() ? "" : splitters_[endPiece - 1]});
  if (scratch == nullptr) scratch = std::make_shared<MemoryRun::Scratch>(kinds_);
  return entriesOf(kinds_, memory_->open(firstPiece, endPiece, std::move(scratch)));
}

MergedEntries Shuffle::merge(std::span<const std::unique_ptr<DiskRun>> runs, const KeyRange& range) const {
  const size_t bufferBytes = std::clamp<size_t>(runtime_.bufferBytes() / (runs.size() + 1), 1 << 10, 32 << 10);
  std::vector<std::unique_ptr<RunCursor>> cursors;
  for (const auto& run : runs) cursors.push_back(run->open(range, bufferBytes));
  return {kinds_.columns(), std::move(cursors)};
}

}  // namespace mapfold
