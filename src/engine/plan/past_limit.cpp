#include "engine/plan/past_limit.hpp"

#include <algorithm>

#include "engine/exec/pass.hpp"
#include "engine/plan/lowering.hpp"
#include "engine/plan/properties.hpp"
#include "engine/plan/rules.hpp"

namespace mapfold {
namespace {

/// The nodes that run with the scan, up to the last that has findings.
Plan watchingPart(Plan plan) {
  auto end = std::ranges::find_if(plan.nodes, [](const Node& node) { return holds(node) || node.is<op::Slice>(); });
  while (end != plan.nodes.begin() && !end[-1].is<op::Check>() && end[-1].reporting() == nullptr) --end;
  plan.nodes.erase(end, plan.nodes.end());
  rules::pathsIntoScans(plan, {PathSet(), false});
  return plan;
}

/// `later` has what the nodes after the limit found and missed.
std::optional<Error> slipIn(const Plan& part, std::map<size_t, Findings> early, const JobFacts& later) {
  for (const Node& node : part.nodes) {
    const auto findings = early.find(node.number);
    if (findings == early.end()) continue;
    if (const auto more = later.findings.find(node.number); more != later.findings.end())
      findings->second.merge(more->second);
    if (std::optional<Error> slip = findings->second.firstSlip()) return slip;
  }
  return std::nullopt;
}

}  // namespace

void checkPastLimit(const Plan& plan, PlanRun& run, const OpenInput& input) {
  if (!plan.strict || run.unjudged.empty()) return;
  const Plan part = watchingPart(plan);
  std::optional<Error> slip = slipIn(part, run.unjudged, run.facts);
  // Each try reads so much more than the last that all of them cost little more than one.
  constexpr uint64_t kGrowth = 16;
  bool canRead = plan.scan.open && std::ranges::none_of(plan.scan.files, &InputFile::isPipe);
  for (uint64_t limit = 4096; canRead && slip; limit *= kGrowth) {
    PlanRun again(run, run.runtime, run.heldBytes());
    again.judges = false;
    bool hasEnded = false;
    try {
      hasEnded = writeInOrder(again, *openPlan(part, again, input), Output(), limit) < limit;
      slip = slipIn(part, hasEnded ? again.facts.findings : again.unjudged, run.facts);
    } catch (const Error& error) {
      if (error.kind() == Error::Kind::Cancelled) throw;
      canRead = false;  // a fault past the limit is not this job's
    }
    if (hasEnded && slip) throw Error(*slip);
  }
  if (slip) run.runtime.log(concat("note: as far as the input could be read, ", slip->what()));
}

}  // namespace mapfold
