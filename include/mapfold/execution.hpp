#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <stop_token>
#include <string>
#include <string_view>

namespace mapfold {

enum class InputFormat {
  Auto,  ///< By a file's name: `.csv`, `.tsv`, `.txt` or `.bson`, compressed or not. All else is JSON.
  Json,  ///< Lines, indented documents or arrays: the content tells which.
  Text,  ///< `{"line": ...}` for each line.
  Bson,  ///< As mongodump writes it.
  Csv,   ///< A header names the fields. A column has one type, which all of its cells in all files decide.
};

/// How files become documents.
struct ReadOptions {
  InputFormat format = InputFormat::Auto;
  /// The path of the array that holds the documents, in files that wrap them: "data.rows". For an object whose
  /// fields are records keyed by id: "orders.*", or "*".
  std::string records{};
  /// An iconv name such as "windows-1252". The default is UTF-8. A byte-order mark overrides both.
  std::string encoding{};
  /// Count and skip bad lines of JSON lines, CSV and text, where they would stop the job.
  bool skipBad = false;
  /// What separates the cells of CSV: one character, or "tab". Empty: the header's comma, semicolon or tab.
  std::string delimiter{};
  /// Types for columns of CSV, in place of those that their cells decide: "zip=text,n=number,ok=boolean". `*` stands
  /// for all other columns.
  std::string types{};
  /// The decimal mark of CSV's numbers: "." for 1,200.5 or "," for 1.200,5. Empty: each column's cells tell.
  std::string decimal{};
  /// The line of CSV's header, from 1. Zero: the first that is no title or comment.
  uint64_t header = 0;
  /// Names for CSV that has no header: "a,b,c". With `header`, they replace that line's.
  std::string columns{};

  bool operator==(const ReadOptions& other) const = default;
};

/// How far a job has come. It reads, then groups or sorts if it has to, and writes its results as they are made.
struct Progress {
  /// Of the input that is being read: files, or documents in memory.
  uint64_t bytesRead = 0;
  uint64_t totalBytes = 0;  ///< Zero when unknown, as for a pipe.
  /// Of the grouping or sorting that follows, in parts of no fixed size. Both are zero until it starts.
  uint64_t partsDone = 0;
  uint64_t totalParts = 0;
  uint64_t documentsWritten = 0;
};

/// Threads and memory for several jobs together. A running job cannot give any back, so each takes its share when it
/// starts, and waits in turn while that is not free. It must outlive its jobs, and any number of threads may use it.
class SharedBudget {
 public:
  struct State;
  struct Limits {
    /// Zero: as in `Execution`.
    unsigned threads = 0;
    uint64_t memory = 0;
    /// How many equal shares there are. A job whose `Execution` names its threads or memory takes that instead.
    unsigned jobs = 2;
  };

  explicit SharedBudget(const Limits& limits);
  SharedBudget(const SharedBudget&) = delete;
  ~SharedBudget();

 private:
  std::unique_ptr<State> state_;
};

/// What a job may use. None of it changes the result.
struct Execution {
  /// Zero: one for each core that the process may use.
  unsigned threads = 0;
  /// Bytes. Beyond it, data spills to `tempDir`. Zero: half of what the machine or cgroup allows.
  uint64_t memory = 0;
  /// Empty: $TMPDIR, or /tmp.
  std::filesystem::path tempDir{};
  /// Bytes that a worker takes at a time. Zero suits a core's cache; tests use tiny values.
  size_t chunkBytes = 0;
  /// Ends the job with `Error::Kind::Cancelled`.
  std::stop_token stop{};
  /// As `stop`, after this long. Zero: no limit.
  std::chrono::milliseconds maxTime{0};
  /// Called as the job goes on, from any worker, one call at a time.
  std::function<void(const Progress&)> progress{};
  /// Takes the lines that scripts and commands print, from any worker, one call at a time. Empty: they are dropped.
  std::function<void(std::string_view line)> log{};
  /// Null: the job does not wait for others. Time spent waiting counts towards `maxTime`.
  SharedBudget* budget = nullptr;
};

}  // namespace mapfold
