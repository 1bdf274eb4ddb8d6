#include <algorithm>
#include <utility>
#include <vector>

#include "api/collection_state.hpp"
#include "api/steps.hpp"
#include "base/codes.hpp"
#include "base/text.hpp"
#include "session/commands/questions.hpp"

namespace mapfold {
namespace {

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
Functor functorOf(const Fields& command, std::string_view name, Variables& variables) {
  const Value value = variables.codeOf(command.required(name));
  if (value.size() == 1 && value["$functor"].exists()) return Fields(value, name).text("$functor");
  if (!value.isString() && value.type() != Type::Code)
    command.refuse(name, R"(JavaScript in a string, or {"$functor": "..."})");
  Functor functor(std::string(value.bytes()));
  functor.javascript = true;
  return functor;
}

Out outOf(const Fields& command) {
  constexpr std::string_view kForms =
      "a name, {inline: 1}, or one of {replace: NAME}, {merge: NAME} and {reduce: NAME}";
  if (command["out"].isNull()) throw refusal(Code::MissingField, R"(the command needs out, such as {"inline": 1})");
  if (command["out"].isString()) return command.text("out");
  const auto isKnown = [](const Field& field) {
    return isListed(field.name, "inline replace merge reduce db sharded nonAtomic");
  };
  if (!command["out"].isObject() || !std::ranges::all_of(command["out"].fields(), isKnown))
    command.refuse("out", kForms);
  const Fields given(command["out"], "out");
  Out out;
  int modes = given["inline"].exists() ? 1 : 0;
  for (const auto& [name, mode] :
       {std::pair("replace", Out::Mode::Replace), {"merge", Out::Mode::Merge}, {"reduce", Out::Mode::Reduce}}) {
    if (!given[name].exists()) continue;
    out.mode = mode;
    out.name = given.text(name);
    ++modes;
  }
  if (given["db"].exists()) out.db = given.text("db");
  if (modes != 1 || (!out.db.empty() && !out.namesCollection())) command.refuse("out", kForms);
  return out;
}

/// `out.db` is as the command wrote it.
JobSpec jobOf(const CommandCall& call) {
  const Fields command(call.fields.all(), "the command");
  JobSpec job{.functors = {}, .lenient = true, .registry = call.options.registry, .execution = call.execution};
  job.functors.strict = false;
  job.functors.reduceSingleValues = call.options.reduceSingleValues;
  job.functors.onlyDoubles = call.options.onlyDoubles;
  job.input.terms = termsOf(call, !call.options.reduceSingleValues);
  Variables variables;
  variables.add(command.object("scope"));
  job.functors.map = functorOf<Map>(command, "map", variables);
  job.functors.reduce = functorOf<Reduce>(command, "reduce", variables);
  if (!command["finalize"].isNull()) job.functors.finalize = functorOf<Finalize>(command, "finalize", variables);
  job.functors.scope = variables.all(view(storedFunctions(call)));
  job.input.query = command.object("query");
  job.input.sort = command.object("sort");
  if (command.integer("limit", 1) < 1) command.refuse("limit", "a whole number from 1 up");
  job.input.limit = command.count("limit");
  job.out = outOf(command);
  return job;
}

Namespace inputOf(const CommandCall& call) {
  const Fields command(call.fields.all(), "the command");
  return call.catalog.resolve(call.database, command.text(command["mapreduce"].exists() ? "mapreduce" : "mapReduce"));
}

Namespace outputOf(const CommandCall& call, const Out& out) {
  Namespace space = call.resolve(out.db, out.name);
  call.catalog.checkTarget(space);
  return space;
}

void limitResults(Sink& sink, size_t mostBytes) {
  sink.store = [store = std::move(sink.store), mostBytes](const CollectionName& target,
                                                          const std::shared_ptr<const Spool>& results,
                                                          ReplaceGuard* guard, JobFacts& facts) {
    Spool::Cursor cursor(*results);
    for (Value result; (result = cursor.next()).exists();) withinLimit(result, mostBytes);
    store(target, results, guard, facts);
  };
}

}  // namespace

void checkMapReduce(const CommandCall& call) {
  inputOf(call);
  const JobSpec job = jobOf(call);
  if (job.out.namesCollection()) outputOf(call, job.out);
  mapReduceJob(job);
}

Question mapReduceQuestion(const CommandCall& call, std::optional<Namespace>& target) {
  const Namespace space = inputOf(call);
  JobSpec job = jobOf(call);
  Out& out = job.out;
  if (out.namesCollection()) {
    target = outputOf(call, out);
    out.db = target->folder;
  }
  const Collection input = call.catalog.jobInput(space, call.runtime);
  return {mapReduceJob(job), input, space.fullName()};
}

Response runMapReduce(const CommandCall& call) {
  std::optional<Namespace> output;
  Question question = mapReduceQuestion(call, output);
  if (output && call.options.mostDocumentBytes != 0) limitResults(question.job.sink, call.options.mostDocumentBytes);
  Response response = question.job.run(dataOf(question.input));
  if (output) call.catalog.noteWritten(*output);
  call.report(response.skipped);
  return response;
}

OwnedValue commands::mapReduce(const CommandCall& call) {
  const Response response = runMapReduce(call);
  std::pair<std::string_view, OwnedValue> result{"result", response.collection};
  if (response.collection.empty()) {
    Cursors::Queue queue(call.cursors);
    scan(call, response.results, {}, queue.adder());
    result = call.resultsField("results", std::move(queue), "name a collection in out");
  } else if (const Value database = call.fields["out"]["db"]; database.exists()) {
    result.second = object({{"db", database}, {"collection", response.collection}});
  }
  const auto& [input, emit, reduce, output] = response.counts;
  const OwnedValue counts = object({{"input", input}, {"emit", emit}, {"reduce", reduce}, {"output", output}});
  std::vector<Field> counters;
  counters.reserve(response.counters.size());
  for (const auto& [name, amount] : response.counters) counters.emplace_back(name, amount);
  std::vector<Field> reply = {{result.first, result.second}, {"timeMillis", response.timeMillis}, {"counts", counts}};
  if (!counters.empty()) reply.emplace_back("counters", Value::objectOf(counters));
  reply.emplace_back("ok", 1.0);
  return Value::objectOf(reply);
}

}  // namespace mapfold
