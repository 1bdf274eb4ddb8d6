#include "api/command.hpp"
#include "api/collection_state.hpp"

#include <algorithm>
#include <array>

#include "store/folder.hpp"
#include "value/values.hpp"

namespace mapfold {
namespace {

/// They tune a server, and change no result.
constexpr auto kIgnored =
    std::to_array<std::string_view>({"jsMode", "verbose", "bypassDocumentValidation", "comment", "writeConcern",
                                     "readConcern", "lsid", "$readPreference", "$db", "$clusterTime"});

[[noreturn]] void refuse(std::string_view field, std::string_view wanted, Value found) {
  throw Error::usage(concat("the command's ", field, " must be ", wanted, ", not ", describe(found)));
}

std::string textOf(std::string_view field, Value value) {
  if (!value.isString()) refuse(field, "a string", value);
  return std::string(value.bytes());
}

uint64_t countOf(std::string_view field, Value value, int64_t least) {
  const auto count = exactInt(value);
  if (!count || *count < least) refuse(field, concat("a whole number from ", least, " up"), value);
  return static_cast<uint64_t>(*count);
}

/// The variables of a job's JavaScript. The first to give a name wins.
class Variables {
 public:
  void add(Value variables) {
    for (const auto& [name, value] : variables.fields()) {
      if (!Value::objectOf(fields_)[name].exists()) fields_.emplace_back(name, codeOf(value));
    }
  }
  /// Code with a scope is its code, and the scope joins the others.
  Value codeOf(Value value) {
    if (value.size() != 2 || !value["$scope"].isObject()) return value;
    const Value code = value["$code"];
    if (!code.isString() && code.type() != Type::Code) return value;
    inner_.push_back(value["$scope"]);
    return Value::fromBytes(Type::Code, code.bytes());
  }
  Value all(Value outer) {
    addInner();
    add(outer);
    addInner();
    return Value::objectOf(fields_);
  }

 private:
  void addInner() {
    while (!inner_.empty()) {
      for (const Value scope : std::exchange(inner_, {})) add(scope);
    }
  }

  std::vector<Field> fields_;
  std::vector<Value> inner_;
};

template <class Functor>
Functor functorOf(std::string_view field, Value value) {
  if (value.size() == 1 && value["$functor"].exists()) return textOf("$functor", value["$functor"]);
  if (!value.isString() && value.type() != Type::Code)
    refuse(field, R"(JavaScript in a string, or {"$functor": "..."})", value);
  Functor functor(std::string(value.bytes()));
  functor.javascript = true;
  return functor;
}

Out outOf(Value value) {
  if (value.isString()) return std::string(value.bytes());
  constexpr std::string_view kForms =
      "a name, {inline: 1}, or one of {replace: NAME}, {merge: NAME} and {reduce: NAME}";
  if (!value.isObject()) refuse("out", kForms, value);
  Out out;
  int modes = 0;
  for (const auto& [name, inner] : value.fields()) {
    if (name == "replace" || name == "merge" || name == "reduce") {
      out.mode = name == "replace" ? Out::Mode::Replace : name == "merge" ? Out::Mode::Merge : Out::Mode::Reduce;
      out.name = textOf(concat("out.", name), inner);
      ++modes;
    } else if (name == "inline") {
      ++modes;
    } else if (name == "db") {
      out.db = textOf("out.db", inner);
    } else if (name != "sharded" && name != "nonAtomic") {
      refuse("out", kForms, value);
    }
  }
  if (modes != 1 || (!out.db.empty() && !out.namesCollection())) refuse("out", kForms, value);
  return out;
}

void readField(MapReduceCommand& step, std::string_view name, Value value, Variables& variables) {
  JobSpec& job = step.job;
  if (name == "mapReduce" || name == "mapreduce") {
    step.collection = textOf(name, value);
  } else if (name == "map") {
    job.functors.map = functorOf<Map>(name, variables.codeOf(value));
  } else if (name == "reduce") {
    job.functors.reduce = functorOf<Reduce>(name, variables.codeOf(value));
  } else if (name == "finalize") {
    if (!value.isNull()) job.functors.finalize = functorOf<Finalize>(name, variables.codeOf(value));
  } else if (name == "out") {
    job.out = outOf(value);
  } else if (name == "query" || name == "sort" || name == "scope") {
    if (!value.isNull() && !value.isObject()) refuse(name, "an object", value);
    name == "scope" ? variables.add(value) : void((name == "query" ? job.input.query : job.input.sort) = value);
  } else if (name == "limit") {
    if (!value.isNull()) job.input.limit = countOf(name, value, 1);
  } else if (name == "maxTimeMS") {
    limitTime(job.execution, countOf(name, value, 0));
  } else if (name == "collation") {
    checkCollation(value);
  } else if (std::ranges::find(kIgnored, name) == kIgnored.end()) {
    static const std::vector<std::string> kKnown = {"mapReduce", "map",  "reduce", "finalize", "out",
                                                    "query",     "sort", "limit",  "scope",    "maxTimeMS"};
    throw Error::usage(concat("a mapReduce command has no field ", printable(name), didYouMean(name, kKnown)));
  }
}

}  // namespace

MapReduceCommand::MapReduceCommand(Value command, const Registry* registry, const Execution& execution, Value stored) {
  if (!command.isObject())
    throw Error::usage(R"(a command is an object such as {"mapReduce": NAME, "map": ..., "reduce": ..., "out": ...})");
  job.registry = registry;
  job.execution = execution;
  job.functors.strict = false;
  job.input.lenient = job.results.lenient = true;
  Variables variables;
  for (const auto& [name, value] : command.fields()) readField(*this, name, value, variables);
  job.functors.scope = variables.all(stored);
  if (collection.empty()) throw Error::usage("the command needs mapReduce, the name of its input collection");
  for (const char* name : {"map", "reduce", "out"}) {
    if (!command[name].exists())
      throw Error::usage(concat("the command needs ", name, name[0] == 'o' ? ", such as {\"inline\": 1}" : ""));
  }
  checkCollectionName(collection);
  if (job.out.namesCollection()) checkCollectionName(job.out.name);
}

bool MapReduceCommand::readsFiles() const {
  const auto isFile = [](const FunctorInfo& functor) { return !functor.javascript && functor.text.starts_with('@'); };
  return isFile(job.functors.map) || isFile(job.functors.reduce) || isFile(job.functors.finalize);
}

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

void checkCollation(Value collation) {
  if (collation.size() != 0 && collation["locale"] != "simple")
    throw Error::usage("collation is not supported: text compares by its bytes");
}

void limitTime(Execution& execution, uint64_t millis) {
  const std::chrono::milliseconds limit(millis);
  if (millis != 0 && (execution.maxTime.count() == 0 || limit < execution.maxTime)) execution.maxTime = limit;
}

Response Database::command(const Json& command, const Options& defaults, const ReadOptions& read,
                           const std::function<void(const Response&)>& afterStep) const {
  const OwnedValue commands = toValue(command);
  std::vector<MapReduceCommand> steps;
  forEachStep(commands, [&](size_t index, Value step) {
    steps.emplace_back(step, defaults.registry, defaults.execution).job.functors.reduceSingleValues =
        defaults.reduceSingleValues;
    // A misspelt functor in a later step must not come to light after earlier steps have written.
    if (index > 0) const Job checked(steps.back().job);
  });
  Response response;
  std::vector<std::string> written;
  forEachStep(commands, [&](size_t index, Value /*step*/) {
    const MapReduceCommand& step = steps[index];
    // How the inputs are wrapped or encoded says nothing about a collection that an earlier step wrote.
    const bool ours = std::ranges::find(written, step.collection) != written.end();
    response = Job(step.job).run(dataOf(collection(step.collection, ours ? ReadOptions() : read)));
    written.push_back(response.collection);
    if (afterStep) afterStep(response);
  });
  return response;
}

}  // namespace mapfold
