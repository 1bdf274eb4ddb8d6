#pragma once

#include <string>

#include "cli/command.hpp"
#include "cli/console.hpp"
#include "mapfold/database.hpp"

namespace mapfold::cli {

/// Puts documents on standard output in the format that --format or the screen asks for.
class Printer {
 public:
  explicit Printer(const Flags& flags);

  /// For a job whose results need not be kept to be printed. Otherwise `Out()`.
  Out directOut() const;
  bool printsLines() const { return format_ == "jsonl"; }
  bool printsChart() const { return format_ == "chart"; }
  Skipped print(const Collection& documents, FindOptions options) const;

 private:
  bool printsCsv() const { return format_ == "csv" || format_ == "tsv"; }
  Skipped printView(const Collection& documents, FindOptions options) const;

  Screen screen_;
  std::string format_;
  std::string by_;
  std::string timezone_;
  CsvOptions csv_;
  /// Zero: all.
  uint64_t mostRows_ = 0;
};

}  // namespace mapfold::cli
