#pragma once

#include <optional>

#include "engine/exec/spool.hpp"
#include "mapfold/database.hpp"
#include "store/out_modes.hpp"

namespace mapfold {

/// Where a plan's results go, with the guards of every `out`.
struct Sink {
  /// Writes all results to the output.
  using Produce = std::function<JobFacts(const Output&)>;
  /// Changes the collection, and sets `JobFacts::output` to the number of documents that it then has.
  using Store = std::function<void(const CollectionName& target, const std::shared_ptr<const Spool>& results,
                                   ReplaceGuard* guard, JobFacts& facts)>;

  /// For `Out::merge` and `Out::reduce`, the results must come in the order of `_id`, or else `sorts` be set.
  static Sink of(const Runtime& runtime, const Out& out, bool strict, bool sorts = false, Resume resume = {});

  /// Checks the collection, so that a job fails before it reads, and then runs `produce`. `database` is that of the
  /// input.
  Response deliver(const Runtime& runtime, const std::filesystem::path& database, const std::vector<InputFile>& inputs,
                   const Produce& produce) const;
  /// For `explain`.
  std::string text() const;

  /// If set, it runs the plan into an output of its own.
  std::function<JobFacts(const Produce&)> print{};
  /// With none of these two and no `store`, the results are kept for the response, where `keptAs` is their file's name.
  std::optional<Output> output{};
  std::string keptAs = "results";
  /// The other counts would be sums over any number of groups.
  bool countsOnlyOutput = false;

  Store store{};
  /// An empty folder is the input's database.
  CollectionName target{};
  /// What the collection had has no part in what it gets.
  bool replaces = false;
  /// These two are for errors: what names the collection, and the option that turns the guards below off.
  std::string label{};
  std::string unguarded{};
  /// The name must not be that of a table, as it must never be that of a collection's file.
  bool refusesTableName = false;
  bool sparesInputs = false;
  /// An input with no documents does not empty the collection.
  bool sparesFromEmptying = false;
  /// It replaces no documents other than `{_id, value}`.
  bool sparesOtherData = false;
};

JobFacts printAsCsv(const Runtime& runtime, const Sink::Produce& produce, const LineWriter& writer,
                    const CsvOptions& options);

inline Output linesTo(LineWriter writer) {
  return {Output::Encoding::JsonLines, [write = std::move(writer)](std::string_view text, uint64_t) { write(text); }};
}

}  // namespace mapfold
