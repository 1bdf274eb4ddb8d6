#include "engine/exec/plan_run.hpp"

#include <utility>

#include "value/failure.hpp"

namespace mapfold {

const void* PlanRun::once(const void* key, const std::function<std::shared_ptr<const void>()>& make) {
  std::unique_lock finding(mutex_);
  Made& made = made_[key];
  finding.unlock();
  const std::lock_guard lock(made.mutex);
  if (made.thing == nullptr) made.thing = make();
  return made.thing.get();
}

void PlanRun::report(const JobFacts& learnt) {
  const std::lock_guard lock(mutex_);
  pass_.merge(learnt);
}

std::unique_ptr<Source> PlanRun::openAside(const std::function<std::unique_ptr<Source>()>& open) {
  const auto waiting = std::exchange(verdicts_, {});
  std::unique_ptr<Source> source = open();
  verdicts_.insert(verdicts_.begin(), waiting.begin(), waiting.end());
  return source;
}

void PlanRun::endPass(bool complete) {
  JobFacts pass = std::exchange(pass_, {});
  if (!complete) {
    for (const auto& [stage, findings] : std::exchange(pass.findings, {})) unjudged[stage].merge(findings);
  }
  if (!runtime.strictness.on) {
    for (auto& [stage, findings] : pass.findings) findings.forgetSlips();
  }
  facts.merge(pass);
  // The lines are judged for this pass alone, and the findings with those that earlier stages made for them.
  // A map that emits nothing is judged by its own pass, whatever earlier steps emitted.
  JobFacts own;
  for (const auto& [stage, findings] : pass.findings) own.findings[stage] = facts.findings[stage];
  const bool mappedInVain = pass.input != 0 && pass.emits == 0;
  pass.findings = facts.findings;
  pass.emits = facts.emits;
  if (!complete) verdicts_.clear();
  if (!judges || !complete) return;
  pass.judge();
  if (mappedInVain) own.judge();
  for (const auto& [ofStep, judge] : verdicts_) inStep(ofStep, judge);
}

}  // namespace mapfold
