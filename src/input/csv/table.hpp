#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "input/chunks/chunk.hpp"
#include "input/csv/csv_header.hpp"
#include "input/csv/evidence.hpp"
#include "input/source.hpp"

namespace mapfold {

/// The CSV files of one input, and what is known of the columns that a job reads there. Parsers read each column as
/// its *guess* says, and report each cell that shows a new trait. Any thread may do so.
class Table {
 public:
  /// How a parser is to read a column. As it stands, it is text that needs no judging.
  struct Reading {
    ColumnType type{};
    /// Traits that need no report.
    Traits known = ~Traits{0};
  };

  /// Tells whether one source's parsers have seen all cells.
  struct Coverage {
    std::atomic<int64_t> openChunks = 0;
    std::atomic<bool> reachedEnd = false;
    std::atomic<bool> stopped = false;
  };

  using Open = std::unique_ptr<Source> (*)(InputFiles files, ScanSettings settings);

  /// Reads the first rows. `open` gives a source that reads by its guesses.
  Table(const std::vector<InputFile>& files, ScanSettings settings, unsigned threads, Open open);

  /// From now on, the guesses are the types of the cells so far.
  void guess();
  /// Unless all cells that matter have been seen, reads them now. Sources may be at work meanwhile.
  void settle();
  bool isSettled() const { return settled_; }
  /// A cell has told against a guess.
  bool isWrong() const { return wrong_; }
  void watch(std::shared_ptr<const Coverage> source) { coverages_.push_back(std::move(source)); }

  /// One for each column of a file.
  std::vector<Reading> meet(const InputFile& file, const CsvHeader& header);
  void report(const std::string& column, Traits traits, const InputFile& file, uint64_t line, std::string_view cell);
  const TypeRules& rules() const { return rules_; }

  // The rest is for a table that is settled.

  std::vector<std::string> names() const;
  /// Of those that the job reads, and that have any cell with a trait.
  std::map<std::string, Traits> traits() const;
  std::string saveEvidence() const { return Evidence::save(evidence_); }
  /// Of lines above a header. Empty if there were none.
  std::string note() const;
  /// Throws if files spell a column in different cases.
  void checkNames() const;
  /// Adds lines about the columns that an error may be due to, if its code says that it is about types.
  void explain(const Error& error, std::vector<std::string>& lines) const;

 private:
  bool reads(const std::string& column) const;
  bool isFinal() const;
  void survey(bool onlyStart);
  Witness witness(const InputFile& file, uint64_t line, std::string_view text) const;

  std::vector<InputFile> files_;
  std::map<std::string, uint64_t> fileNumbers_;
  ScanSettings settings_;
  const TypeRules rules_;
  const unsigned threads_;
  Open open_;
  std::atomic<bool> settled_ = false;
  std::atomic<bool> wrong_ = false;

  mutable std::mutex mutex_;
  std::map<std::string, Evidence> evidence_;
  /// What had been seen when the guesses were made.
  std::map<std::string, Traits> guessedFrom_;
  std::map<uint64_t, Witness> titles_;
  std::vector<std::shared_ptr<const Coverage>> coverages_;
};

}  // namespace mapfold
