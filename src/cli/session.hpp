#pragma once

#include <map>
#include <memory>
#include <stop_token>
#include <vector>

#include "cli/command.hpp"
#include "cli/host.hpp"
#include "cli/printer.hpp"
#include "cli/progress_bar.hpp"
#include "mapfold/database.hpp"

namespace mapfold::cli {

// Groups of options that several commands take. `Session` reads them.
std::vector<Option> inputArguments();
std::vector<Option> jobOptions();         ///< --map, --reduce, --finalize, --combine, --scope, --load
std::vector<Option> loadOptions();        ///< --load, which fills `Session::registry`
std::vector<Option> selectionOptions();   ///< --query, --sort, --limit
std::vector<Option> outOptions();         ///< --out, --out-mode, --full-response
std::vector<Option> topOptions();         ///< --having, --order, --top, --by
std::vector<Option> expressionOptions();  ///< --select, --timezone, --lenient
std::vector<Option> scopeOptions();
std::vector<Option> seedOptions();
std::vector<Option> rowOptions();  ///< --sample, --seed, --per
std::vector<Option> thenOptions();
/// All that each step has of its own.
std::vector<Option> stepOptions();
std::vector<Option> cacheOptions();
std::vector<Option> followOptions();
std::vector<Option> formatOptions();
std::vector<Option> explainOptions();
std::vector<Option> readOptions();
std::vector<Option> resourceOptions();  ///< --threads, --memory, --temp-dir, --quiet

std::vector<Option> combined(std::initializer_list<std::vector<Option>> groups);

/// One call of the command line, with its flags turned into the library's options.
class Session {
 public:
  /// With a host, nothing is printed.
  Session(Flags flags, std::stop_token stop, Host* host = nullptr);

  const Flags& flags() const { return flags_; }
  bool explains() const { return flags_.has("--explain"); }
  bool follows() const { return flags_.has("--follow"); }
  Database database() const { return Database(flags_.text("--db", ".")); }
  const Registry& registry() const { return registry_; }
  ReadOptions read() const;
  Execution execution() const;
  Collection open(const std::vector<std::string>& inputs, const ReadOptions& read) const;
  /// The INPUT arguments, or standard input.
  Collection input() const;
  /// Those of the first step.
  Map map() const;
  Reduce reduce() const;
  FindOptions findOptions() const;
  /// With `out` set so that results are printed as they come, where the format allows.
  Options options() const;

  /// Prints what `options` has not: results in other formats or the full response, then counters and skipped lines.
  void print(const Response& response) const;
  /// Prints the chosen documents in the chosen format.
  void print(const Collection& documents, const FindOptions& options) const;
  void printPlan(const std::string& plan) const;
  /// "PLACE has N documents"
  void noteStored(std::string_view place, uint64_t documents) const;
  void noteCounters(const std::map<std::string, int64_t, std::less<>>& counters) const;
  void reportSkipped(const Skipped& skipped) const;
  /// A line on standard error, unless --quiet.
  void note(std::string_view line) const;

 private:
  NextStep stepOf(const Flags& flags) const;
  Out out() const;
  /// `@FILE` is the JavaScript in that file.
  template <class Functor>
  Functor functorOf(const std::string& text) const;
  Cache cache() const;
  Follow follow() const;
  void printUpdate(const Response& response) const;
  void noteCacheUse(const CacheUse& use) const;
  void log(std::string_view line) const;

  Flags flags_;
  std::stop_token stop_;
  Host* host_;
  Registry registry_;
  /// Each is read once, as it may be a pipe.
  mutable std::map<std::string, std::string> scripts_;
  Printer printer_;
  std::unique_ptr<ProgressBar> progress_;
};

}  // namespace mapfold::cli
