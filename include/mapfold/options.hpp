#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "mapfold/execution.hpp"
#include "mapfold/json.hpp"
#include "mapfold/registry.hpp"
#include "mapfold/rerun.hpp"

namespace mapfold {

/// Takes the text of lines in order, piece by piece, from any worker, one call at a time.
using LineWriter = std::function<void(std::string_view lines)>;

struct CsvOptions {
  /// Puts no `'` before text that a spreadsheet would run as a formula. For files that only programs read.
  bool verbatim = false;
  /// Writes TSV: tabs between the cells, and lines that end in a line feed alone.
  bool tabs = false;
};

/// Where a job's results go.
struct Out {
  enum class Mode {
    Inline,   ///< Into `Response::results`.
    Lines,    ///< To `writer` as JSON lines, while they are reduced. Nothing is kept.
    Csv,      ///< To `writer` as `writeCsv` would, once all are there. Nothing is kept.
    Guarded,  ///< As `Replace`, but never over an input, or over documents other than `{_id, value}`.
    Replace,  ///< The results become the collection.
    Merge,    ///< Results replace the documents that have their keys. Other documents stay.
    Reduce,   ///< As `Merge`, but a stored key gets `finalize(reduce([stored, new]))`.
  };

  Out() = default;
  Out(std::string collection) : mode(Mode::Guarded), name(std::move(collection)) {}
  Out(const char* collection) : Out(std::string(collection)) {}
  Out(Mode how, std::string collection, std::filesystem::path folder = {})
      : mode(how), name(std::move(collection)), db(std::move(folder)) {}

  static Out replace(std::string collection, std::filesystem::path folder = {}) {
    return {Mode::Replace, std::move(collection), std::move(folder)};
  }
  static Out merge(std::string collection, std::filesystem::path folder = {}) {
    return {Mode::Merge, std::move(collection), std::move(folder)};
  }
  static Out reduce(std::string collection, std::filesystem::path folder = {}) {
    return {Mode::Reduce, std::move(collection), std::move(folder)};
  }
  static Out lines(LineWriter target) {
    Out out(Mode::Lines, "");
    out.writer = std::move(target);
    return out;
  }
  static Out csv(LineWriter target, CsvOptions options = {}) {
    Out out = lines(std::move(target));
    out.mode = Mode::Csv;
    out.csvOptions = options;
    return out;
  }

  bool namesCollection() const { return mode >= Mode::Guarded; }

  Mode mode = Mode::Inline;
  std::string name;
  /// The folder of the output collection. Empty: the input's database.
  std::filesystem::path db;
  LineWriter writer;
  CsvOptions csvOptions;
};

/// Keeps only the largest results, largest first, with ties in the order of `_id`.
struct Top {
  /// Zero keeps all results, in the order of `_id`.
  uint64_t count = 0;
  /// The path to compare: inside `value`, or else from the result. Empty: `value` itself.
  std::string by{};

  /// What `by` names in one `{_id, value}` result.
  Value rankOf(Value result) const {
    const Value value = result["value"];
    return by.empty() ? value : value.at(by).exists() ? value.at(by) : result.at(by);
  }
};

/// Takes some documents at random, in input order. The same input and seed give the same ones.
struct Sample {
  /// Zero takes all.
  uint64_t count = 0;
  uint64_t seed = 0;
};

/// A further step, over the results of the one before. With a `reduce` its members are those of `Options`, and with
/// none those of `FindOptions`. The scope, zone, registry, `out` and execution are the whole job's.
struct NextStep {
  Json query{};
  Json sort{};
  uint64_t limit = 0;
  Sample sample{};

  /// Empty: the key is null.
  Map map{};
  Reduce reduce{};
  Finalize finalize{};
  bool combine = false;
  Json having{};
  Json order{};
  Top top = Top();  // With braces, GCC 12 warns of an uninitialised string.

  std::string per{};
  std::string select{};
};

struct FindOptions {
  /// A MongoDB filter, or as text an expression such as "status >= 500". Null matches everything.
  Json query{};
  /// `{{"marks", -1}}`, or as text expressions such as "desc(time(ts)), id". Null, and ties, keep input order.
  Json sort{};
  /// Zero: no limit. Without a sort, reading stops at the limit.
  uint64_t limit = 0;
  Execution execution{};
  /// It is taken after the query, and before the sort.
  Sample sample{};
  /// An expression. Documents are ordered by it first, and `limit` and window calls work within each of its values.
  std::string per{};
  /// An expression that each chosen document becomes: "{path, ms: secs * 1000}". Empty: the document itself.
  /// Its window calls, such as `running(sum(n))`, see the documents in order and before the limit.
  std::string select{};
  /// Further steps, which run in the same plan.
  std::vector<NextStep> then{};
  /// An object for `scope(NAME)` in expressions, and for the functors of later steps.
  Json scope{};
  /// An IANA name, for the date parts, buckets and times with no offset in expressions. Empty: UTC.
  std::string timezone{};
  /// Allows a path that no document has, and a condition that no value's type can meet, as MongoDB does.
  bool lenient = false;
  /// For the calls that `Registry::addCall` added. Null: the built-ins.
  const Registry* registry = nullptr;
  Follow follow{};
};

struct Options {
  /// These four choose and order the input documents, as in `FindOptions`.
  Json query{};
  Json sort{};
  uint64_t limit = 0;
  Sample sample{};

  Finalize finalize{};
  /// An object that functors read with `Context::scope`, expressions with `scope(NAME)`, and JavaScript as global
  /// variables.
  Json scope{};
  /// Declares that the list reducer may also run on partial results. It saves memory.
  bool combine = false;
  /// False passes over a JavaScript reducer for a key with one value, as MongoDB did before 4.4.
  bool reduceSingleValues = true;

  /// Results pass through these in turn. The first two are written as `query` and `sort`, and ties keep the order of
  /// `_id`. With an `order`, `top` keeps the first results. `per` is as in `FindOptions`, with `top` as the limit.
  Json having{};
  Json order{};
  Top top = Top();
  std::string per{};
  std::string select{};
  std::vector<NextStep> then{};
  /// Takes the results of the last step.
  Out out{};
  Cache cache{};
  Follow follow{};

  /// These two are as in `FindOptions`.
  std::string timezone{};
  bool lenient = false;
  /// Resolves functors and calls that are given by name. Null: the built-ins.
  const Registry* registry = nullptr;
  Execution execution{};
};

}  // namespace mapfold
