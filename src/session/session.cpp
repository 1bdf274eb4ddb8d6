#include "mapfold/session.hpp"

#include <algorithm>
#include <array>
#include <new>

#include "base/codes.hpp"
#include "base/text.hpp"
#include "mapfold/database.hpp"
#include "session/commands/commands.hpp"

namespace mapfold {
namespace {

/// The command checks its fields itself.
constexpr std::string_view kAnyFields = "*";

struct CommandKind {
  /// With spaces between other spellings.
  std::string_view names;
  OwnedValue (*run)(const CommandCall&);
  std::string_view fields{};
};

constexpr auto kCommands = std::to_array<CommandKind>({
    {"insert", commands::insert, "documents ordered"},
    {"update", commands::update, "updates ordered let"},
    {"delete", commands::remove, "deletes ordered let"},
    {"find", commands::find,
     "filter sort projection skip limit hint batchSize singleBatch noCursorTimeout allowPartialResults oplogReplay "
     "tailable awaitData returnKey showRecordId min max let"},
    {"getMore", commands::getMore, "collection batchSize"},
    {"killCursors", commands::killCursors, "cursors"},
    {"findAndModify findandmodify", commands::findAndModify,
     "query sort remove update new fields upsert arrayFilters hint let"},
    {"count", commands::count, "query skip limit hint fields"},
    {"distinct", commands::distinct, "key query hint cursor"},
    {"aggregate", commands::aggregate, "pipeline cursor let hint explain"},
    {"mapReduce mapreduce", commands::mapReduce,
     "map reduce finalize out query sort limit scope cursor jsMode verbose"},
    {"explain", commands::explain, "verbosity"},
    {"create", commands::create, kAnyFields},
    {"collMod", commands::collMod, kAnyFields},
    {"drop", commands::drop},
    {"renameCollection", commands::renameCollection, "to dropTarget stayTemp"},
    {"dropDatabase", commands::dropDatabase},
    {"listCollections", commands::listCollections, "filter nameOnly authorizedCollections cursor"},
    {"listDatabases", commands::listDatabases, "filter nameOnly authorizedDatabases"},
    {"listIndexes", commands::listIndexes, "cursor"},
    {"createIndexes", commands::createIndexes, "indexes commitQuorum ignoreUnknownIndexOptions"},
    {"dropIndexes deleteIndexes", commands::dropIndexes, "index"},
    {"collStats collstats", commands::collStats, "scale"},
    {"dbStats dbstats", commands::dbStats, "scale freeStorage"},
    {"buildInfo buildinfo", commands::buildInfo, kAnyFields},
    {"ping", commands::ping, kAnyFields},
});

const CommandKind& kindOf(Value command) {
  if (!command.isObject() || command.size() == 0) {
    throw Error::usage(R"(a command is an object such as {"mapReduce": NAME, "map": ..., "reduce": ..., "out": ...})");
  }
  const std::string_view name = command.fields()[0].name;
  // JSON has no order of fields, so a program that writes a mapReduce may put its name anywhere.
  for (const std::string_view each : {name, std::string_view(command["mapreduce"].exists()   ? "mapreduce"
                                                             : command["mapReduce"].exists() ? "mapReduce"
                                                                                             : name)}) {
    const auto* kind = std::ranges::find_if(kCommands, [&](const CommandKind& k) { return isListed(each, k.names); });
    if (kind != kCommands.end()) return *kind;
  }
  std::vector<std::string> known;
  known.reserve(kCommands.size());
  for (const CommandKind& kind : kCommands) known.emplace_back(split(kind.names, ' ')[0]);
  throw refusal(Code::CommandNotFound,
                concat("no such command: '", printable(shortened(name)), '\'', didYouMean(name, known)));
}

/// Runs `action(index, step)` for a command, or for each in an array of them. An error then names its step.
void forEachStep(Value commands, const std::function<void(size_t, Value)>& action) {
  const std::span<const Value> steps = commands.isArray() ? commands.elements() : std::span(&commands, 1);
  if (steps.empty()) throw Error::usage("the array of commands is empty");
  for (size_t i = 0; i < steps.size(); ++i) {
    try {
      action(i, steps[i]);
    } catch (const Error& error) {
      if (steps.size() == 1) throw;
      throw Error(concat("step ", i + 1, ": ", error.what()), error.kind(), error.code());
    }
  }
}

void checkCommonFields(const Fields& command, std::string_view database) {
  if (command.object("readConcern")["atClusterTime"].exists())
    throw refusal(Code::CommandNotSupported, "atClusterTime is not supported: files keep no earlier states");
  // Commands that are copied from a log have it, and those about the server name admin.
  const bool mayNameAdmin =
      isListed(command.all().fields()[0].name, "renameCollection listDatabases buildInfo buildinfo ping");
  if (command["$db"].isNull() || command["$db"] == database || (mayNameAdmin && command["$db"] == "admin")) return;
  const std::string named = printable(shortened(command.text("$db")));
  throw refusal(Code::InvalidNamespace, concat("the command's $db is ", named, ", but it would run in ",
                                               printable(database), ": if that is the one you mean, remove $db"));
}

Fields checkedFields(const CommandKind& kind, Value command) {
  const std::string_view name = kind.names.substr(0, kind.names.find(' '));
  const Fields fields(command, name);
  if (kind.fields != kAnyFields) {
    const std::string title = concat(std::string_view("aiu").find(name[0]) != kNone ? "an " : "a ", name, " command");
    checkCollation(Fields(command, title).allow({kind.fields, kind.names, kCommonFields}));
  }
  return fields;
}

Execution withTimeLimit(Execution execution, uint64_t millis) {
  const std::chrono::milliseconds limit(millis);
  if (millis != 0 && (execution.maxTime.count() == 0 || limit < execution.maxTime)) execution.maxTime = limit;
  return execution;
}

/// With what a `Runtime` would have to ask the system for filled in, since there is one for each command.
SessionOptions completed(SessionOptions options) {
  const Runtime runtime(options.execution);
  options.execution.memory = runtime.memory;
  options.execution.threads = runtime.threads;
  return options;
}

}  // namespace

Fields checkedCommand(Value command) { return checkedFields(kindOf(command), command); }

class Session::State {
 public:
  explicit State(SessionOptions given)
      : options(completed(std::move(given))),
        allowance(options.execution.memory / 8, Runtime(options.execution).tempDir),
        catalog(options, allowance),
        cursors(allowance, options.execution.memory, options.mostCursors, options.cursorIdleTime) {}

  /// Checks the command's name and fields, and calls `action(kind, call)`.
  template <class Action>
  auto prepare(std::string_view database, Value command, const Execution& given, const Action& action) {
    const CommandKind& kind = kindOf(command);
    const Fields fields = checkedFields(kind, command);
    checkCommonFields(fields, database);
    const Execution execution = withTimeLimit(given, fields.count("maxTimeMS"));
    Runtime runtime(execution);
    runtime.interrupt.check();
    return action(kind, CommandCall{options, catalog, cursors, database, fields, execution, runtime, seed});
  }

  /// Checks all steps, and then calls `action(kind, call)` for each.
  template <class Action>
  void runSteps(std::string_view database, Value steps, const Action& action) {
    // A slip in a later step must not come to light after earlier steps have written.
    forEachStep(steps, [&](size_t index, Value command) {
      prepare(database, command, options.execution, [index](const CommandKind& kind, const CommandCall& call) {
        if (index > 0 && kind.run == commands::mapReduce) checkMapReduce(call);
        if (index > 0 && kind.run == commands::aggregate) checkAggregate(call);
        if (kind.run == commands::dropDatabase) checkDropDatabase(call);
      });
    });
    forEachStep(steps, [&](size_t /*index*/, Value command) { prepare(database, command, options.execution, action); });
  }

  /// As `Session::write`, for a command that is no mapReduce.
  void writeReply(const CommandCall& call, Value reply, const LineWriter& writer) {
    std::string text = "{";
    for (const auto& [name, value] : reply.fields()) {
      if (name == "ok") continue;
      text += concat(Value(name).toString(), ':');
      if (name == "cursor" && value["firstBatch"].exists()) {
        writer(text + "{\"firstBatch\":[");
        writeCursor(call, value, writer);
        text = concat("],\"id\":0,\"ns\":", value["ns"].toString(), "},");
      } else {
        text += value.toString() + ',';
      }
    }
    writer(text + "\"ok\":1}\n");
    if (const Value first = reply["writeErrors"][0]; first.exists()) {
      throw Error(std::string(first["errmsg"].asString()), Error::Kind::Job, static_cast<int>(first["code"].asInt()));
    }
  }

  const SessionOptions options;
  Allowance allowance;
  Catalog catalog;
  Cursors cursors;
  std::atomic<uint64_t> seed = options.seed;

 private:
  void writeCursor(const CommandCall& call, OwnedValue cursor, const LineWriter& writer) {
    for (bool first = true;;) {
      const Value batch = cursor.fields()[0].value;
      if (const std::string text = batch.toString(); batch.size() != 0) {
        writer(concat(std::exchange(first, false) ? "" : ",", std::string_view(text).substr(1, text.size() - 2)));
      }
      if (cursor["id"] == 0) return;
      call.runtime.interrupt.check();
      cursor = cursors.more(call, cursor["id"].asInt(), std::string(cursor["ns"].asString()), call.limits(UINT64_MAX));
    }
  }
};

Session::Session(SessionOptions options) : state_(std::make_unique<State>(std::move(options))) {}

Session::~Session() {
  try {
    settle();
  } catch (const std::exception&) {
    // The writes stay in their side files, where the next reader or writer finds them.
  }
}

const std::string& Session::databaseName() const { return state_->catalog.firstDatabase(); }

OwnedValue Session::run(std::string_view database, Value command, const Execution& execution) {
  try {
    return state_->prepare(database, command, execution,
                           [](const CommandKind& kind, const CommandCall& call) { return kind.run(call); });
  } catch (const Error& error) {
    return errorReply(error);
  } catch (const std::bad_alloc&) {
    return errorReply(failure(Code::ExceededMemoryLimit, "out of memory"));
  } catch (const std::filesystem::filesystem_error& error) {
    return errorReply(Error(error.what()));
  }
}

OwnedValue Session::run(std::string_view database, Value command) {
  return run(database, command, state_->options.execution);
}

void Session::write(std::string_view database, Value commands, const LineWriter& writer) {
  state_->runSteps(database, commands, [&](const CommandKind& kind, const CommandCall& call) {
    CommandCall whole = call;
    whole.readsToEnd = true;
    if (kind.run != commands::mapReduce) return state_->writeReply(call, view(kind.run(whole)), writer);
    runMapReduce(call).write(writer);
    writer("\n");
  });
}

Response Database::command(const Json& command, const Options& defaults, const ReadOptions& read,
                           const std::function<void(const Response&)>& afterStep) const {
  const OwnedValue steps = toValue(command);
  forEachStep(steps, [](size_t /*index*/, Value step) {
    if (kindOf(step).run != commands::mapReduce)
      throw Error::usage("Database::command runs only mapReduce: use a Session");
  });
  Session::State session({.db = folder_.empty() ? "." : folder_,
                          .allowsPaths = true,
                          .missingInputIsEmpty = false,
                          .reduceSingleValues = defaults.reduceSingleValues,
                          .read = read,
                          .registry = defaults.registry,
                          .execution = defaults.execution});
  Response response;
  session.runSteps(session.catalog.firstDatabase(), steps, [&](const CommandKind& /*kind*/, const CommandCall& call) {
    response = runMapReduce(call);
    if (afterStep) afterStep(response);
  });
  return response;
}

void Session::settle() {
  if (!state_->catalog.isTemporary()) state_->catalog.settle(false);
}

void Session::tidy() {
  state_->cursors.closeIdle();
  state_->catalog.settle(true);
}

Cursors::Limits CommandCall::limits(uint64_t documents) const {
  // As values, documents take several times their bytes, and a reply is copied on its way.
  constexpr size_t kRestOfReply = 1 << 10;
  return {documents, std::clamp<size_t>(runtime.memory / 64, 64 << 10, Session::kMostBatchBytes - kRestOfReply)};
}

Cursors::Limits CommandCall::firstLimits() const {
  const Value wanted = fields.object("cursor");
  return limits(wanted.exists() ? Fields(wanted, "cursor").allow({"batchSize"}).count("batchSize", kFirstBatch)
                                : kFirstBatch);
}

OwnedValue CommandCall::cursorReply(const std::string& name, Cursors::Queue queue) const {
  return object({{"cursor", cursors.open(name, std::move(queue), firstLimits())}, {"ok", 1.0}});
}

std::pair<std::string_view, OwnedValue> CommandCall::resultsField(std::string_view name, Cursors::Queue queue,
                                                                  std::string_view remedy) const {
  if (fields["cursor"].exists()) {
    const OwnedValue reply = cursorReply(concat(database, ".$cmd.", name), std::move(queue));
    return {"cursor", reply["cursor"]};
  }
  OwnedValue results = queue.take({UINT64_MAX, Session::kMostBatchBytes});
  if (!queue.empty()) throw failure(Code::BsonObjectTooLarge, concat("the ", name, " take over 16 MiB: ", remedy));
  return {name, std::move(results)};
}

void CommandCall::report(const Skipped& skipped) const {
  if (skipped.count != 0 && options.skipped) options.skipped(skipped);
}

}  // namespace mapfold
