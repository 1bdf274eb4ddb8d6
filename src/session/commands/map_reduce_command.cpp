#include "session/commands/map_reduce_command.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "base/text.hpp"
#include "session/codes.hpp"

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

}  // namespace

MapReduceCommand::MapReduceCommand(const Fields& command, const Registry* registry, const Execution& execution,
                                   Value stored)
    : collection(command.text(command["mapreduce"].exists() ? "mapreduce" : "mapReduce")) {
  job.registry = registry;
  job.execution = execution;
  job.functors.strict = false;
  job.lenient = true;
  Variables variables;
  variables.add(command.object("scope"));
  job.functors.map = functorOf<Map>(command, "map", variables);
  job.functors.reduce = functorOf<Reduce>(command, "reduce", variables);
  if (!command["finalize"].isNull()) job.functors.finalize = functorOf<Finalize>(command, "finalize", variables);
  job.functors.scope = variables.all(stored);
  job.input.query = command.object("query");
  job.input.sort = command.object("sort");
  if (command.integer("limit", 1) < 1) command.refuse("limit", "a whole number from 1 up");
  job.input.limit = command.count("limit");
  job.out = outOf(command);
}

}  // namespace mapfold
