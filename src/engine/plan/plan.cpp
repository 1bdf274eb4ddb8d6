#include "engine/plan/plan.hpp"

#include <algorithm>

#include "engine/exec/attempt.hpp"
#include "engine/exec/pass.hpp"
#include "engine/exec/spool.hpp"
#include "engine/exec/step.hpp"

namespace mapfold {
namespace {

class CountingStep final : public Step {
 public:
  bool take(const Batch& batch, DocumentSink& next) override {
    documents_ += batch.rows.size();
    return next.take(batch);
  }
  void finish(JobFacts& facts) override { facts.read += documents_; }

 private:
  uint64_t documents_ = 0;
};

}  // namespace

void PlanRun::report(const JobFacts& learnt) {
  const std::lock_guard lock(mutex_);
  pass_.merge(learnt);
}

void PlanRun::endPass(bool complete) {
  JobFacts pass = std::exchange(pass_, {});
  if (!complete) pass.findings.clear();
  facts.merge(pass);
  // The lines are judged for this pass alone, and the findings with those that earlier stages made for them.
  pass.findings = facts.findings;
  if (judges && complete) pass.judge();
}

size_t Plan::add(std::shared_ptr<Stage> stage) {
  items_.push_back({std::move(stage)});
  return items_.size() - 1;
}

void Plan::slice(uint64_t skip, uint64_t limit) {
  if (skip == 0 && limit == 0) return;
  if (skip == 0 && !items_.empty() && items_.back().stage == nullptr) {
    uint64_t& earlier = items_.back().limit;
    earlier = earlier == 0 ? limit : std::min(earlier, limit);
  } else {
    items_.push_back({nullptr, skip, limit});
  }
  const std::shared_ptr<Stage> before = items_.size() > 1 ? items_[items_.size() - 2].stage : nullptr;
  if (before != nullptr && limit != 0) before->expectLimit(items_.back().end());
}

PathSet Plan::paths(PathSet wanted) const {
  for (auto item = items_.rbegin(); item != items_.rend(); ++item) {
    if (item->stage != nullptr) wanted = item->stage->reads(wanted);
  }
  return wanted;
}

size_t Plan::heldBytes(size_t bytes, size_t others) const {
  const auto holds = [](const Item& item) { return item.stage != nullptr && item.stage->holds(); };
  return static_cast<size_t>(std::ranges::count_if(items_, holds)) + others > 1 ? bytes / 2 : bytes;
}

std::unique_ptr<Source> Plan::openFirst(size_t count, PlanRun& run, const OpenInput& input,
                                        const Wanted& wanted) const {
  if (count == 0) {
    return throughSteps(run, input(wanted.paths), [](const Locator&) { return std::make_unique<CountingStep>(); });
  }
  const Item& item = items_[count - 1];
  if (item.stage != nullptr) {
    return item.stage->open(
        {run, openFirst(count - 1, run, input, {item.stage->reads(wanted.paths)}), wanted, count - 1});
  }
  auto spool = std::make_shared<Spool>(run.runtime, "");
  writeInOrder(run, *openFirst(count - 1, run, input, wanted), spool->output(), item.end());
  spool->finish();
  return Spool::source(std::move(spool), item.skip);
}

uint64_t Plan::write(PlanRun& run, const OpenInput& input, const Output& output) const {
  const bool endsInLimit = !items_.empty() && items_.back().stage == nullptr && items_.back().skip == 0;
  const Wanted wanted{output.encoding == Output::Encoding::Nothing ? PathSet() : PathSet::all(),
                      output.encoding == Output::Encoding::Packed};
  const auto source = openFirst(items_.size() - (endsInLimit ? 1 : 0), run, input, wanted);
  return run.facts.output = writeInOrder(run, *source, output, endsInLimit ? items_.back().limit : 0);
}

JobFacts Plan::run(const Runtime& runtime, const OpenInput& input, const Output& output) const {
  JobFacts facts;
  attempt(runtime, output, [&](const Output& guarded) {
    PlanRun running(runtime, heldBytes(runtime.groupBytes(1)));
    write(running, input, guarded);
    facts = std::move(running.facts);
  });
  return facts;
}

}  // namespace mapfold
