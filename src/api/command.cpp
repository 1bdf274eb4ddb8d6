#include <algorithm>
#include <array>

#include "api/job.hpp"
#include "store/folder.hpp"
#include "value/values.hpp"

namespace mapfold {
namespace {

/// They tune a server, and change no result.
constexpr std::array<std::string_view, 9> kIgnored = {"jsMode",  "verbose",         "bypassDocumentValidation",
                                                      "comment", "writeConcern",    "readConcern",
                                                      "lsid",    "$readPreference", "$db"};

struct Step {
  std::string collection;
  Map map;
  Reduce reduce;
  Options options;
};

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

void readField(Step& step, const std::string& name, const Json& json) {
  const OwnedValue value = toValue(json);
  Options& options = step.options;
  if (name == "mapReduce" || name == "mapreduce") {
    step.collection = textOf(name, value);
  } else if (name == "map") {
    step.map = functorOf<Map>(name, value);
  } else if (name == "reduce") {
    step.reduce = functorOf<Reduce>(name, value);
  } else if (name == "finalize") {
    if (!value.isNull()) options.finalize = functorOf<Finalize>(name, value);
  } else if (name == "out") {
    options.out = outOf(value);
  } else if (name == "query" || name == "sort" || name == "scope") {
    (name == "query" ? options.query : name == "sort" ? options.sort : options.scope) = json;
  } else if (name == "limit") {
    if (!value.isNull()) options.limit = countOf(name, value, 1);
  } else if (name == "maxTimeMS") {
    options.execution.maxTime = std::chrono::milliseconds(countOf(name, value, 0));
  } else if (name == "collation") {
    if (value.size() != 0 && value["locale"] != "simple")
      throw Error::usage("collation is not supported: text compares by its bytes");
  } else if (std::ranges::find(kIgnored, name) == kIgnored.end()) {
    static const std::vector<std::string> kKnown = {"mapReduce", "map",  "reduce", "finalize", "out",
                                                    "query",     "sort", "limit",  "scope",    "maxTimeMS"};
    throw Error::usage(concat("a mapReduce command has no field ", name, didYouMean(name, kKnown)));
  }
}

Step readStep(const Json& command, const Options& defaults) {
  if (!command.is_object())
    throw Error::usage(R"(a command is an object such as {"mapReduce": NAME, "map": ..., "reduce": ..., "out": ...})");
  Step step{.collection = {},
            .map = {},
            .reduce = {},
            .options = {.registry = defaults.registry, .execution = defaults.execution}};
  for (const auto& [name, json] : command.items()) readField(step, name, json);
  if (step.collection.empty()) throw Error::usage("the command needs mapReduce, the name of its input collection");
  for (const char* name : {"map", "reduce", "out"}) {
    if (!command.contains(name))
      throw Error::usage(concat("the command needs ", name, name[0] == 'o' ? ", such as {\"inline\": 1}" : ""));
  }
  checkCollectionName(step.collection);
  if (step.options.out.namesCollection()) checkCollectionName(step.options.out.name);
  return step;
}

/// With several steps, an error names its step.
template <class Action>
void inStep(size_t index, size_t count, const Action& action) {
  try {
    action();
  } catch (const Error& error) {
    if (count == 1) throw;
    throw Error(concat("step ", index + 1, ": ", error.what()), error.kind());
  }
}

}  // namespace

Response Database::command(const Json& command, const Options& defaults, const ReadOptions& read,
                           const std::function<void(const Response&)>& afterStep) const {
  const size_t count = command.is_array() ? command.size() : 1;
  if (count == 0) throw Error::usage("the array of commands is empty");
  std::vector<Step> steps;
  for (size_t i = 0; i < count; ++i) {
    inStep(i, count, [&] {
      const Step& step = steps.emplace_back(readStep(command.is_array() ? command[i] : command, defaults));
      // A misspelt functor in a later step must not come to light after earlier steps have written.
      if (i > 0) const Job checked(step.map, step.reduce, step.options);
    });
  }
  Response response;
  std::vector<std::string> written;
  for (size_t i = 0; i < count; ++i) {
    const Step& step = steps[i];
    // How the inputs are wrapped or encoded says nothing about a collection that an earlier step wrote.
    const bool ours = std::ranges::find(written, step.collection) != written.end();
    inStep(i, count, [&] {
      response =
          collection(step.collection, ours ? ReadOptions() : read).mapReduce(step.map, step.reduce, step.options);
    });
    written.push_back(response.collection);
    if (afterStep) afterStep(response);
  }
  return response;
}

}  // namespace mapfold
