#include "engine/plan/running.hpp"

#include "engine/exec/attempt.hpp"
#include "engine/plan/lowering.hpp"
#include "engine/plan/optimizer.hpp"
#include "engine/plan/past_limit.hpp"

namespace mapfold {

JobFacts runPlan(const Plan& stated, const Runtime& runtime, const OpenInput& input, const Output& output) {
  const Plan plan = optimized(stated, output.encoding);
  const Strictness::Scope strictness(runtime.strictness);
  std::unique_ptr<PlanRun> running;
  attempt(runtime, output, [&](const Output& guarded) {
    if (plan.carriesState) runtime.tables->commit();
    running.reset();
    running.reset(new PlanRun(runOf(plan, runtime)));  // NOLINT(modernize-make-unique): it cannot be moved
    writePlan(plan, *running, input, guarded);
  });
  checkPastLimit(plan, *running, input);
  return std::move(running->facts);
}

}  // namespace mapfold
