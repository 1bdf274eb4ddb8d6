#include "mapfold/script.hpp"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <optional>
#include <set>
#include <unordered_set>

#include "base/file.hpp"
#include "base/scratch_folder.hpp"
#include "base/text.hpp"
#include "js/helpers.hpp"
#include "mapfold/database.hpp"
#include "value/key.hpp"
#include "value/packed.hpp"
#include "value/path.hpp"

namespace mapfold {
namespace {

namespace fs = std::filesystem;

/// What a script holds back or fetches at a time.
constexpr size_t kBatchBytes = 1 << 20;

Json optionFrom(Value value) { return value.isNull() ? Json() : parseJson(js::typedJson(value)); }

/// The values at a path, as `distinct` finds them: through arrays of objects, and inside an array at its end.
void emitValuesAt(Value value, std::span<const PathStep> path, Emitter& emit) {
  if (path.empty()) {
    for (const Value each : value.isArray() ? value.elements() : std::span(&value, 1)) {
      if (each.exists()) emit(each);
    }
  } else if (!value.isArray()) {
    emitValuesAt(path[0].fieldOf(value), path.subspan(1), emit);
  } else if (path[0].isIndex()) {
    emitValuesAt(value[path[0].index], path.subspan(1), emit);
  } else {
    for (const Value element : value.elements()) emitValuesAt(path[0].fieldOf(element), path.subspan(1), emit);
  }
}

/// The documents of all cursors, in batches that a script fetches as it goes. Scripts do not close cursors, so
/// one holds nothing but offsets into a file that they all share.
class Batches {
 public:
  explicit Batches(fs::path folder) : folder_(std::move(folder)) {}

  /// An array of batches. The last is an array of documents, and those before it are for `fetch`.
  OwnedValue store(const Collection& collection, const FindOptions& options, Skipped& skipped) {
    std::vector<OwnedValue> batches;
    Buffer packed;
    const auto add = [&](const Document& document) {
      pack(packed, document);
      if (packed.size() < kBatchBytes) return;
      if (!file_.isOpen()) file_ = File::temporary(folder_);
      file_.write(packed.view());
      batches.push_back(object({{"offset", size_}, {"size", packed.size()}}));
      size_ += packed.size();
      packed.clear();
    };
    skipped = collection.forEach(add, options);
    batches.push_back(unpackAll(packed.view()));
    return batches;
  }

  OwnedValue fetch(Value batch) const {
    std::string packed(batch["size"].asInt(), '\0');
    file_.readAt(batch["offset"].asInt(), packed.data(), packed.size());
    return unpackAll(packed);
  }

 private:
  static OwnedValue unpackAll(std::string_view packed) {
    Arena arena;
    std::vector<Value> documents;
    for (ByteReader in(packed); !in.atEnd();) documents.push_back(unpack(in, arena));
    return documents;
  }

  fs::path folder_;
  File file_;
  uint64_t size_ = 0;
};

/// The database as shell.js sees it. Each call takes its arguments as an array, a collection's name first.
class Session {
 public:
  Session(const ScriptOptions& options, const Runtime& runtime)
      : options_(options),
        scratch_(options.db.empty() ? std::make_optional<ScratchFolder>(runtime.tempDir) : std::nullopt),
        db_(scratch_ ? fs::path(scratch_->path()) : options.db),
        batches_(runtime.tempDir) {}

  /// `(name, document, idIsNew)`. False if its `_id` is taken. An insert syncs a file, so a loop of them is written in
  /// batches.
  OwnedValue insert(Value arguments) {
    const std::string name(arguments[0].asString());
    const Value document = arguments[1];
    if ((!arguments[2].asBool() || ids_.contains(name)) && !idsOf(name).insert(keyOf(document["_id"])).second) {
      return false;
    }
    const std::string text = js::typedJson(document);
    // The first goes at once, so that a collection that cannot be written fails on the right line.
    const auto [waiting, isFirst] = waiting_.try_emplace(name);
    if (isFirst && !exists(name)) written_.insert(name);
    waiting->second.push_back(parseJson(text));
    waitingBytes_ += text.size();
    if (isFirst || waitingBytes_ > 8 * kBatchBytes) flush();
    return true;
  }

  void flush() {
    waitingBytes_ = 0;
    for (auto& [name, documents] : waiting_) {
      const Json batch = std::exchange(documents, {});
      if (!batch.empty()) db_.collection(name).insert(batch);
    }
  }

  /// `(name, query, sort, limit)`
  OwnedValue find(Value arguments) { return batchesOf(readable(arguments[0]), findOptions(arguments)); }
  OwnedValue count(Value arguments) {
    const Collection collection = readable(arguments[0]);
    if (!options_.read.skipBad) return static_cast<double>(collection.count(findOptions(arguments)));
    double count = 0;
    report(collection.forEach([&count](const Document&) { ++count; }, findOptions(arguments)));
    return count;
  }
  /// `(name, query, path)`. Batches of results, with each value as an `_id`.
  OwnedValue distinct(Value arguments) {
    const auto map = [path = splitPath(arguments[2].asString())](const Document& document, Emitter& emit) {
      emitValuesAt(document, path, emit);
    };
    Options options;
    options.query = optionFrom(arguments[1]);
    options.execution = options_.execution;
    const Response response = readable(arguments[0]).mapReduce(map, "count", options);
    report(response.skipped);
    return batchesOf(response.results, {.execution = options_.execution});
  }
  OwnedValue fetch(Value arguments) { return batches_.fetch(arguments[0]); }

  OwnedValue create(Value arguments) {
    emptied_.emplace(arguments[0].asString());
    return {};
  }

  OwnedValue drop(Value arguments) {
    flush();
    const std::string name(arguments[0].asString());
    emptied_.insert(name);
    written_.insert(name);
    ids_.erase(name);
    return db_.collection(name).drop();
  }

  OwnedValue list(Value /*arguments*/) {
    flush();
    return db_.list();
  }

  /// `(name, command)`. Inline results come as batches.
  OwnedValue mapReduce(Value arguments) {
    readable(arguments[0]);
    Options defaults;
    defaults.registry = options_.registry;
    defaults.execution = options_.execution;
    const Response response = db_.command(optionFrom(arguments[1]), defaults, readOptions(arguments[0].asString()));
    report(response.skipped);
    ids_.erase(response.collection);
    written_.insert(response.collection);
    const auto number = [](uint64_t count) { return static_cast<double>(count); };
    const auto& [input, emit, reduce, output] = response.counts;
    const bool isInline = response.collection.empty();
    const OwnedValue result =
        isInline ? batchesOf(response.results, {.execution = options_.execution}) : OwnedValue(response.collection);
    const OwnedValue counts = object(
        {{"input", number(input)}, {"emit", number(emit)}, {"reduce", number(reduce)}, {"output", number(output)}});
    return object({{isInline ? "results" : "result", result},
                   {"timeMillis", number(response.timeMillis)},
                   {"counts", counts},
                   {"ok", 1}});
  }

 private:
  static std::string keyOf(Value id) {
    Buffer key;
    appendKey(key, id);
    return std::string(key.view());
  }

  ReadOptions readOptions(std::string_view name) const {
    return written_.contains(name) ? ReadOptions() : options_.read;
  }

  void report(const Skipped& skipped) const {
    if (skipped.count != 0 && options_.skipped) options_.skipped(skipped);
  }

  OwnedValue batchesOf(const Collection& collection, const FindOptions& options) {
    Skipped skipped;
    OwnedValue batches = batches_.store(collection, options, skipped);
    report(skipped);
    return batches;
  }

  bool exists(const std::string& name) const { return std::ranges::count(db_.list(), name) != 0; }

  std::unordered_set<std::string>& idsOf(const std::string& name) {
    if (const auto known = ids_.find(name); known != ids_.end()) return known->second;
    flush();
    std::unordered_set<std::string> ids;
    const auto add = [&ids](const Document& document) {
      if (document["_id"].exists()) ids.insert(keyOf(document["_id"]));
    };
    if (exists(name)) db_.collection(name, readOptions(name)).forEach(add, {.execution = options_.execution});
    return ids_[name] = std::move(ids);
  }

  /// A missing collection is an error, unless the script itself has dropped or created it.
  Collection readable(Value nameValue) {
    flush();
    const std::string name(nameValue.asString());
    if (exists(name)) return db_.collection(name, readOptions(name));
    if (emptied_.contains(name)) return {};
    if (!scratch_) return db_.collection(name, readOptions(name));
    throw Error(concat("there is no collection ", name, didYouMean(name, db_.list()),
                       " (the script runs in a temporary database: pass --db FOLDER to use your files)"));
  }

  FindOptions findOptions(Value arguments) const {
    return {optionFrom(arguments[1]), optionFrom(arguments[2]), static_cast<uint64_t>(arguments[3].asInt()),
            options_.execution};
  }

  const ScriptOptions& options_;
  std::optional<ScratchFolder> scratch_;
  Database db_;
  Batches batches_;
  std::map<std::string, Json::array_t> waiting_;
  size_t waitingBytes_ = 0;
  std::map<std::string, std::unordered_set<std::string>> ids_;
  std::set<std::string> emptied_;
  std::set<std::string, std::less<>> written_;
};

void defineHost(js::Interpreter& interpreter, Session& session, const ScriptOptions& options) {
  for (const auto& [name, method] : {std::pair{"insert", &Session::insert},
                                     {"find", &Session::find},
                                     {"count", &Session::count},
                                     {"distinct", &Session::distinct},
                                     {"fetch", &Session::fetch},
                                     {"create", &Session::create},
                                     {"drop", &Session::drop},
                                     {"list", &Session::list},
                                     {"mapReduce", &Session::mapReduce}}) {
    interpreter.define(name, std::bind_front(method, &session));
  }
  interpreter.define("print", [&options](Value arguments) {
    if (options.print) options.print(arguments[0].asString());
    return OwnedValue();
  });
  interpreter.define("quit",
                     [](Value arguments) -> OwnedValue { throw js::Exit{static_cast<int>(arguments[0].asInt())}; });
}

}  // namespace

int runScript(std::string_view source, const ScriptOptions& options) {
  if (source.starts_with(kUtf8Mark)) source.remove_prefix(kUtf8Mark.size());
  const Runtime runtime(options.execution);
  Session session(options, runtime);
  js::HeapBudget budget(runtime);
  js::Interpreter interpreter(runtime, budget);
  defineHost(interpreter, session, options);
  interpreter.load(js::modules::shell);
  int status = 0;
  try {
    interpreter.call("run", {source, options.name, view(options.db.empty() ? "test" : options.db.filename().string())});
    interpreter.settlePromises();
    interpreter.call("finish", {});
  } catch (const js::Exit& exit) {
    status = exit.status;
  } catch (...) {
    session.flush();
    throw;
  }
  session.flush();
  return status;
}

}  // namespace mapfold
