#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "input/chunks/chunk.hpp"
#include "input/csv/column_type.hpp"
#include "input/source.hpp"

namespace mapfold {

class PipeSpool;
struct ColumnType;

/// The CSV that one job reads. A column's type depends on all of its cells, so by default a source reads them twice:
/// to judge, and for documents. Within `attempt` it guesses from the first rows, and judges as it goes.
class Tables {
 public:
  using Log = std::function<void(std::string_view)>;

  Tables(unsigned threads, std::filesystem::path tempDir, Log log);
  ~Tables();

  /// Runs `work`, and again if a guess was wrong, however the work ended. So all that it builds from documents must be
  /// its own, and it must call `commit` before it does anything that cannot be taken back. An error about a type gets
  /// the cell that decided it.
  void attempt(const std::function<void()>& work);
  /// Makes sure of the guesses so far, which may mean reading on to the end, and allows no more. Throws if one was
  /// wrong, or for a slip in the headers. Any thread may call it, and only the first call takes time.
  void commit();
  /// As `commit`, but gives false for a wrong guess, and checks nothing.
  bool confirm();

  std::unique_ptr<Source> open(InputFiles files, ScanSettings settings);
  /// The columns that are read, after `commit`.
  void forEachColumn(const std::function<void(const std::string& name, Traits seen, const TypeRules&)>& visit) const;

  /// Fills short rows, and turns the checks off. Set it before a source is opened.
  bool lenient = false;

 private:
  struct Entry;

  Entry& entryFor(const std::vector<InputFile>& files, const ScanSettings& settings);
  void tellNotes();
  void checkGivenNames() const;
  [[noreturn]] void rethrowExplained();

  const unsigned threads_;
  const std::filesystem::path tempDir_;
  const Log log_;

  mutable std::recursive_mutex mutex_;
  std::map<std::filesystem::path, std::shared_ptr<PipeSpool>> spools_;
  std::vector<std::unique_ptr<Entry>> entries_;
  std::atomic<bool> inAttempt_ = false;
  bool guesses_ = false;
  std::atomic<bool> committed_ = false;
};

[[noreturn]] void refuseTotalsRow(const Document& row);

/// For a stage that works across rows.
inline void refuseTotals(const Batch& batch) {
  if (!batch.rows.empty() && batch.marks[batch.rows.back()] >= kTotalsMark) [[unlikely]]
    refuseTotalsRow(batch.document(batch.rows.back()));
}

/// The documents of files in any format.
std::unique_ptr<Source> openFiles(InputFiles files, ScanSettings settings);

}  // namespace mapfold
