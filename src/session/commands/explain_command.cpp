#include "api/collection_state.hpp"
#include "base/codes.hpp"
#include "base/text.hpp"
#include "engine/plan/explain.hpp"
#include "engine/plan/optimizer.hpp"
#include "engine/plan/running.hpp"
#include "mapfold/builders.hpp"
#include "session/commands/indexes.hpp"
#include "session/commands/questions.hpp"

namespace mapfold {
namespace {

/// What a command that reads or changes single documents looks for.
Search searchOf(const CommandCall& call, std::string_view name, OwnedValue& order) {
  const bool inStatement = name == "update" || name == "delete";
  const std::span<const Value> statements =
      inStatement ? call.fields.list(concat(name, 's')) : std::span<const Value>();
  if (inStatement && statements.size() != 1) throw refusal(Code::BadValue, "explain takes one write at a time");
  const Fields fields = inStatement ? Fields(statements[0], name) : call.fields;
  order = hintedOrder(call, call.target(), fields, fields.object("sort"));
  const bool takesOne = name == "update" ? !fields.flag("multi") : isListed(name, "findAndModify findandmodify");
  return {fields.object(inStatement      ? "q"
                        : name == "find" ? "filter"
                                         : "query"),
          order, fields.count("skip"),
          takesOne ? 1 : static_cast<uint64_t>(std::abs(std::max(fields.integer("limit"), -INT64_MAX))),
          fields.object("projection")};
}

OwnedValue statisticsOfRun(const Plan& plan, Runtime& runtime) {
  // How far workers have read when a limit stops them would vary.
  if (std::ranges::any_of(plan.nodes, &Node::is<op::Slice>)) runtime.threads = 1;
  const auto start = std::chrono::steady_clock::now();
  const JobFacts facts = runPlan(plan, runtime, plan.scan.open, Output());
  const auto time = std::chrono::duration_cast<std::chrono::milliseconds>(std::chrono::steady_clock::now() - start);
  return object({{"executionSuccess", true},
                 {"nReturned", facts.output},
                 {"executionTimeMillis", time.count()},
                 {"totalKeysExamined", 0},
                 {"totalDocsExamined", facts.read},
                 {"executionStages",
                  object({{"stage", "COLLSCAN"}, {"nReturned", facts.output}, {"docsExamined", facts.read}})}});
}

}  // namespace

OwnedValue explained(const CommandCall& call, bool runs) {
  const std::string_view name = call.fields.all().fields()[0].name;
  if (!isListed(name, "find count distinct aggregate mapReduce mapreduce update delete findAndModify findandmodify"))
    throw refusal(Code::IllegalOperation, concat("the command ", printable(name), " has no plan to explain"));
  std::optional<Namespace> unused;
  OwnedValue order;
  Value query = call.fields.object("query");
  const auto searching = [&] {
    const Search search = searchOf(call, name, order);
    query = search.query;
    return questionOf(call, search);
  };
  const Question question = name == "aggregate"                     ? aggregateQuestion(call, unused, {})
                            : name == "distinct"                    ? distinctQuestion(call)
                            : isListed(name, "mapReduce mapreduce") ? mapReduceQuestion(call, unused)
                                                                    : searching();
  Plan plan = question.job.plan;
  plan.scan = dataOf(question.input).scan(*question.job.runtime);
  plan.scan.name = question.name;
  const std::string text = explain(optimized(plan, Wanted()));
  const OwnedValue lines = split(std::string_view(text).substr(0, text.size() - 1), '\n');
  const OwnedValue winning = object({{"stage", "COLLSCAN"}, {"direction", "forward"}, {"mapfoldPlan", lines}});
  ObjectBuilder reply;
  reply.set("explainVersion", "1");
  reply.set("queryPlanner", object({{"namespace", question.name},
                                    {"parsedQuery", query.exists() ? query : Value::objectOf({})},
                                    {"indexFilterSet", false},
                                    {"winningPlan", winning},
                                    {"rejectedPlans", array({})}}));
  if (runs) reply.set("executionStats", statisticsOfRun(plan, *question.job.runtime));
  reply.set("command", call.fields.all());
  return reply.set("serverInfo", object({{"version", commands::buildInfo(call)["version"]}})).set("ok", 1.0);
}

OwnedValue commands::explain(const CommandCall& call) {
  const std::string verbosity = call.fields["verbosity"].isNull() ? "allPlansExecution" : call.fields.text("verbosity");
  if (!isListed(verbosity, "queryPlanner executionStats allPlansExecution"))
    throw refusal(Code::BadValue, "verbosity must be queryPlanner, executionStats or allPlansExecution");
  const Fields command = checkedCommand(call.fields.object("explain"));
  return explained(call.with(command, call.execution, call.runtime), verbosity != "queryPlanner");
}

}  // namespace mapfold
