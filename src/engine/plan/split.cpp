#include "engine/plan/split.hpp"

#include <algorithm>

#include "engine/plan/lowering.hpp"
#include "engine/plan/optimizer.hpp"
#include "engine/plan/properties.hpp"
#include "value/failure.hpp"

namespace mapfold {
namespace {

bool endsPart(const Node& node) { return holds(node) || node.is<op::Slice>() || !node.branches.empty(); }

}  // namespace

SplitPlan::SplitPlan(const Plan& whole, std::string_view where) : rest(whole), whole_(whole) {
  const auto first = std::ranges::find_if(rest.nodes, endsPart);
  if (first == rest.nodes.end()) throw Error::usage(concat(where, ", a pipeline needs a $group: run this one without"));
  if (!first->is<op::Group>()) {
    throw Error::usage(concat(first->label, " needs the whole input in one place, so ", where,
                              " it can only follow a group. Choose the documents with a filter, or first with "
                              "`mapfold find`"));
  }
  grouping = first->as<op::Group>()->grouping;
  if (whole.carriesState || grouping->functors().serial()) {
    throw Error::usage(
        concat("a functor carries state from call to call, such as a global variable that JavaScript changes, or the "
               "job has $rand, $sampleRate or $$NOW, so it cannot be right ",
               where, ": keep the state in the emitted values, or write the date"));
  }
  for (const ReducePlan::Leaf& leaf : grouping->plan().leaves()) {
    if (leaf.accumulator == nullptr || leaf.accumulator->savable()) continue;
    throw Error::usage(
        concat(leaf.label, ": ", where, " its states have to leave memory, but it has no save() and load(Value)"));
  }
  rest.nodes.erase(rest.nodes.begin(), first + 1);
  rest.readsResults = true;

  // Optimized with the rest, the part also checks the paths that the rest expects of the input.
  part = optimized(whole, Wanted());
  const auto group = std::ranges::find_if(part.nodes, endsPart);
  label = group->label;
  text = group->text;
  number = group->number;
  step_ = group->step;
  part.nodes.erase(group, part.nodes.end());
}

std::unique_ptr<Shuffle> SplitPlan::newPartShuffle(const Runtime& runtime, size_t bytes) const {
  std::vector<Column> columns = grouping->plan().columns();
  // Another piece may have the same values, so they are not to be counted yet.
  for (Column& column : columns) column.countedIn = 0;
  return std::make_unique<Shuffle>(runtime, std::move(columns), bytes);
}

JobFacts SplitPlan::mapInto(Shuffle& shuffle, const OpenInput& input, uint64_t firstPiece) const {
  PlanRun run(shuffle.runtime(), shuffle.bytes());
  run.judges = false;
  std::unique_ptr<Source> source = openPlan(part, run, input);
  if (run.step != step_) source = betweenSteps(std::move(source), run.step, step_);
  inStep(step_, [&] { grouping->mapInto(shuffle, run, *source, number, firstPiece); });
  for (auto& [stage, findings] : run.facts.findings) findings.startAt(firstPiece);
  return std::move(run.facts);
}

JobFacts SplitPlan::finish(std::unique_ptr<Shuffle> states, JobFacts facts, const Output& output, bool judges) const {
  Plan plan = optimized(whole_, output.encoding);
  PlanRun run = runOf(plan, states->runtime());
  run.judges = judges;
  run.facts = std::move(facts);
  run.step = step_;
  const auto group = std::ranges::find_if(plan.nodes, endsPart);
  const bool inAnyOrder = group->as<op::Group>()->inAnyOrder;
  plan.nodes.erase(plan.nodes.begin(), group + 1);
  plan.steps = 0;  // it does not start with the first
  const auto results = [&](const PathSet&) {
    return grouping->reduceFrom(std::move(states), run, grouping->forResuming(), inAnyOrder);
  };
  const uint64_t read = run.facts.read;
  writePlan(plan, run, results, output);
  run.facts.read = read;  // the results are no input
  return std::move(run.facts);
}

}  // namespace mapfold
