#include "engine/plan/lowering.hpp"

#include "engine/checks/order_check.hpp"
#include "engine/exec/pass.hpp"
#include "engine/exec/sources.hpp"
#include "engine/plan/optimizer.hpp"
#include "engine/plan/properties.hpp"
#include "engine/stages/facet_stage.hpp"
#include "value/failure.hpp"

namespace mapfold {
namespace {

using Opened = std::unique_ptr<Source>;

Opened openBranch(const Plan& branch, PlanRun& run) { return openPlan(branch, run, branch.scan.open); }

LookupWork workOf(const Node& node, const op::Lookup& lookup) {
  Plan further;
  LookupWork work = lookup.instantiate(further);
  if (further.nodes.empty()) return work;
  const auto plan = std::make_shared<const Plan>(optimized(std::move(further), node.branches[1].wanted));
  work.refine = [plan](PlanRun& run, const OpenInput& candidates) { return openPlan(*plan, run, candidates); };
  work.holders = holdersOf(*plan);
  return work;
}

Opened openNode(const Node& node, PlanRun& run, Opened input) {
  const auto opening = [&] { return Opening{run, std::move(input), node.wanted, node.number, node.label}; };
  const auto openFirstBranch = [&] { return openBranch(node.branches[0], run); };
  const auto runFacet = [&](size_t branch, const OpenInput& all, const Output& output) {
    writePlan(node.branches[branch], run, all, output);
  };
  const Cases stageOf{[&](const op::Check& check) { return watchStage(check.watches, check.ofResults, opening()); },
                      [&](const op::Filter& filter) {
                        const auto* predicate = std::get_if<Predicate>(&filter.condition);
                        return predicate != nullptr ? filterStage(*predicate, filter.reporting, opening())
                                                    : filterStage(std::get<Filter>(filter.condition), opening());
                      },
                      [&](const op::Project& project) {
                        const auto* selector = std::get_if<RowSelector>(&project.shape);
                        return selector != nullptr ? selectStage(*selector, project.reporting, opening())
                                                   : projectionStage(std::get<Projection>(project.shape), opening());
                      },
                      [&](const op::Unnest& unnest) { return unnestStage(unnest, opening()); },
                      [&](const op::Group& group) { return group.grouping->open(opening(), group.inAnyOrder); },
                      [&](const op::Sort& sort) {
                        return sort.onlyForOddKeys && !run.facts.oddKeys
                                   ? checkOrderStage(sort.ordering, opening())
                                   : sortStage(sort.ordering, sort.keeps, sort.asLines, opening());
                      },
                      [&](const op::Slice& slice) {
                        if (slice.readsAll) input = Spool::source(spooled(run, std::move(input)));
                        return Spool::source(spooled(run, std::move(input), slice.end()), slice.skip);
                      },
                      [&](const op::Sample& sample) { return sampleStage(sample, opening()); },
                      [&](const op::Window& window) { return windowStage(window, opening()); },
                      [&](const op::Bucket& bucket) {
                        return bucketStage(
                            bucket, [&](const OpenInput& all) { return openPlan(node.branches[0], run, all); },
                            opening());
                      },
                      [&](const op::Join& join) {
                        return join.table == op::Join::Table::None ? joinStage(join, openFirstBranch, opening())
                                                                   : tableJoinStage(join, openFirstBranch, opening());
                      },
                      [&](const op::Lookup& lookup) {
                        return lookupStage(
                            lookup.rules, [&node, &lookup] { return workOf(node, lookup); },
                            [&](PlanRun& own) { return openBranch(node.branches[0], own); }, opening());
                      },
                      [&](const op::Union&) { return concatenated(std::move(input), run.openAside(openFirstBranch)); },
                      [&](const op::Facet& facet) { return facetStage(facet.names, runFacet, opening()); }};
  return std::visit(stageOf, node.operation);
}

Opened openNodes(const Plan& plan, size_t count, PlanRun& run, const OpenInput& input) {
  if (plan.steps != 0) run.step = 1;
  Opened source = countingStage(run, input(plan.scan.paths));
  for (const Node& node : std::span(plan.nodes).first(count)) {
    if (node.step != 0 && node.step != run.step)
      source = betweenSteps(std::move(source), std::exchange(run.step, node.step), node.step);
    if (node.step > 1 && node.is<op::Group>()) run.facts.findings[node.number].ofResults = true;
    source = inStep(node.step, [&] { return openNode(node, run, std::move(source)); });
  }
  return source;
}

}  // namespace

Opened openPlan(const Plan& plan, PlanRun& run, const OpenInput& input) {
  return openNodes(plan, plan.nodes.size(), run, input);
}

uint64_t writePlan(const Plan& plan, PlanRun& run, const OpenInput& input, const Output& output) {
  // The output itself can end at a limit.
  const auto* slice = plan.nodes.empty() ? nullptr : plan.nodes.back().as<op::Slice>();
  const uint64_t limit = slice != nullptr && slice->skip == 0 && !slice->readsAll ? slice->limit : 0;
  const Opened source = openNodes(plan, plan.nodes.size() - (limit != 0 ? 1 : 0), run, input);
  const auto* sort = plan.nodes.empty() ? nullptr : plan.nodes.back().as<op::Sort>();
  const bool asLines = sort != nullptr && sort->asLines;
  return run.facts.output = inStep(run.step, [&] {
           return writeInOrder(run, *source, asLines ? Output{Output::Encoding::Lines, output.write} : output, limit);
         });
}

PlanRun runOf(const Plan& plan, const Runtime& runtime) {
  const size_t lookups = lookupsOf(plan);
  const size_t share = runtime.groupBytes(lookups == 0 ? 1 : 2);
  return {runtime, share / std::max<size_t>(holdersOf(plan), 1), share / std::max<size_t>(lookups, 1)};
}

}  // namespace mapfold
