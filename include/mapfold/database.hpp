#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "mapfold/options.hpp"
#include "mapfold/skipped.hpp"

namespace mapfold {

struct Response;

struct AggregateOptions {
  /// An object of values that the stages read as `$$name`, or the text of one.
  Json let{};
  /// If set, it takes the results as JSON lines while they are made, and nothing is kept.
  LineWriter writer{};
  /// These four are as in `Options`, for steps after the pipeline. An `out` stands in for the `writer`.
  std::vector<NextStep> then{};
  Json scope{};
  std::string timezone{};
  Out out{};
  Cache cache{};
  Follow follow{};
  /// Answers as MongoDB does: it allows a path that no document has, a condition that no value's type can meet, a
  /// collection that does not exist, and an `$out` over the input.
  bool lenient = false;
  /// For `$functor`. Null: the built-ins.
  const Registry* registry = nullptr;
  Execution execution{};
  /// For `$rand`, `$sampleRate` and `$sample`.
  uint64_t seed = 0;
};

/// A handle to documents: a collection of a database, any files, or documents in memory. Files are opened anew for each
/// call. Copies are cheap, and any number of threads may use one handle.
class Collection {
 public:
  struct State;

  /// No documents.
  Collection();

  /// Files and folders, in this order. "-" is standard input. Their database is the working folder.
  static Collection files(std::vector<std::filesystem::path> paths, ReadOptions read = {});
  /// A copy of the documents in a JSON array. `name` is what `source()` gives.
  static Collection of(const Json& documents, std::string name = "memory");
  /// The same for JSON lines. See `CollectionBuilder`.
  static Collection ofLines(std::string_view text, std::string name = "memory");

  /// With an empty `map`, all documents have the key null.
  Response mapReduce(Map map, Reduce reduce, const Options& options = {}) const;

  /// Runs a MongoDB aggregation pipeline: an array of stages, or the text of one. Stages find other collections as
  /// `Database::open` does, in this one's database. `Counts::output` is the only count. One that starts
  /// with `$documents` reads no input: call it on `Collection()`.
  Response aggregate(const Json& pipeline, const AggregateOptions& options = {}) const;

  /// The chosen documents, as a collection in memory that spills past the memory limit.
  Collection find(const FindOptions& options = {}, Skipped* skipped = nullptr) const;
  /// The same with a response, and with a choice of where the results go.
  Response findInto(const Out& out, const FindOptions& options = {}) const;
  uint64_t count(const FindOptions& options = {}) const;
  /// The plan that `mapReduce`, `aggregate` or `find` would run, with a line for each step. These read no document.
  std::string explain(Map map, Reduce reduce, const Options& options = {}) const;
  std::string explainAggregate(const Json& pipeline, const AggregateOptions& options = {}) const;
  std::string explainFind(const FindOptions& options = {}) const;

  /// The number of documents, if it is known without reading: for results and documents in memory.
  std::optional<uint64_t> knownSize() const;
  /// Visits the chosen documents in order, from any worker, one call at a time.
  Skipped forEach(const std::function<void(const Document&)>& visit, const FindOptions& options = {}) const;
  /// Writes the chosen documents as lines of relaxed Extended JSON.
  Skipped writeLines(const LineWriter& writer, const FindOptions& options = {}) const;
  /// The same as one array, with no line end.
  Skipped writeArray(const LineWriter& writer, const FindOptions& options = {}) const;
  /// All documents as an array. For small collections.
  Json toJson() const;
  /// All documents as a `std::vector`, each by `Value::as`. T is the type of one, or that vector itself.
  template <class T>
  auto as() const {
    std::conditional_t < requires { T().shrink_to_fit(), T().emplace_back(); }
    , T, std::vector < T >> all;
    forEach([&all](const Document& document) { all.push_back(document.as<typename decltype(all)::value_type>()); });
    return all;
  }
  /// The first document whose `_id` equals the key, or a missing value. Results and documents in memory are indexed at
  /// the first call, with 16 bytes for each. Files are read each time.
  OwnedValue lookup(const ValueArgument& key) const;

  /// These two need a collection from `Database::collection`. Each is atomic.
  /// Appends one document, or an array of them. The first insert creates the collection. It adds no `_id`, and refuses
  /// one that is taken. For that, each thread keeps an index of the last collection that it inserted into.
  void insert(const Json& documents) const;
  /// False if there was no such collection.
  bool drop() const;

 private:
  std::shared_ptr<const State> data_;
};

/// Makes a collection in memory, which spills past the memory limit. It is for one thread at a time.
class CollectionBuilder {
 public:
  /// `name` is what `source()` gives, and stands for the file in errors.
  explicit CollectionBuilder(std::string name = "memory", const Execution& execution = {});
  CollectionBuilder(CollectionBuilder&& other) noexcept;
  CollectionBuilder& operator=(CollectionBuilder&& other) noexcept;
  ~CollectionBuilder();

  /// Copies one document.
  CollectionBuilder& add(const ValueArgument& document);
  /// Adds the whole documents of a text of JSON lines. If one is bad it throws, and adds none.
  CollectionBuilder& addLines(std::string_view text);
  /// Leaves the builder empty.
  Collection finish();

 private:
  struct State;

  std::unique_ptr<State> state_;
};

/// The first three add up over the steps of a job.
struct Counts {
  uint64_t input = 0;   ///< Documents that reached map.
  uint64_t emit = 0;    ///< Pairs emitted.
  uint64_t reduce = 0;  ///< Keys reduced.
  uint64_t output = 0;  ///< Results, or the documents that the output collection now has.
};

struct Response {
  /// The inline results or the output collection, ready for the next job. Empty after `Out::lines`.
  Collection results;
  /// The name of the output collection, if there is one.
  std::string collection;
  uint64_t timeMillis = 0;
  Counts counts;
  std::map<std::string, int64_t, std::less<>> counters;
  Skipped skipped;
  CacheUse cache;
  /// It is from `Follow`, and has only the results that came after the last.
  bool onlyNew = false;

  /// The full response. It holds all inline results at once.
  Json toJson() const;
  /// The same as text with no line end, in pieces, for results of any size.
  void write(const LineWriter& writer) const;
};

/// A folder whose files are collections. It holds nothing open.
class Database {
 public:
  explicit Database(std::filesystem::path folder = ".") : folder_(std::move(folder)) {}

  const std::filesystem::path& folder() const { return folder_; }
  /// The names of the collections, sorted.
  std::vector<std::string> list() const;
  /// Reading a collection that does not exist is an error.
  Collection collection(const std::string& name, ReadOptions read = {}) const;
  /// As on the command line, each is a file, a folder, a collection's name, or "-" for standard input.
  Collection open(const std::vector<std::string>& inputs, ReadOptions read = {}) const;

  /// Runs a MongoDB mapReduce command document, or an array of them as steps, and gives the last response.
  /// `defaults` supplies the registry and the execution. `afterStep` gets every step's response.
  Response command(const Json& command, const Options& defaults = {}, const ReadOptions& read = {},
                   const std::function<void(const Response&)>& afterStep = {}) const;

 private:
  std::filesystem::path folder_;
};

}  // namespace mapfold
