#include "engine/stages/bucket_stage.hpp"

#include <algorithm>

#include "engine/checks/order_check.hpp"
#include "engine/exec/gathering.hpp"
#include "engine/exec/pass.hpp"
#include "engine/stages/reshaping.hpp"
#include "value/values.hpp"

namespace mapfold {
namespace {

struct Buckets {
  Buckets(const Runtime& runtime, size_t budget) : firsts(runtime, budget / 2), labels(runtime, budget / 2) {}

  const Path key{PathStep(Bucketing::kKey)};
  Gathering firsts;
  Gathering labels;
};

class BucketStep final : public ReshapingStep {
 public:
  BucketStep(const Buckets& buckets, const PathSet& wanted, const Locator& locator)
      : ReshapingStep(locator, FieldSetter::layoutFor(wanted, buckets.key)), buckets_(buckets) {}

 private:
  bool reshape(const Batch& batch, BatchBuilder& builder, Arena& /*arena*/) override {
    buckets_.firsts.dropPages();
    buckets_.labels.dropPages();
    const FieldSetter setter(builder, buckets_.key);
    const std::span<const Value> later = buckets_.firsts.values().subspan(1);
    const std::span<const Value> labels = buckets_.labels.values();
    return std::ranges::all_of(batch.rows, [&](size_t row) {
      const Value document = batch.slot(row, 0);
      const auto above = std::upper_bound(later.begin(), later.end(), nullIfMissing(buckets_.key[0].fieldOf(document)));
      return setter.add(document, labels[static_cast<size_t>(above - later.begin())], batch.marks[row]);
    });
  }

  const Buckets& buckets_;
};

}  // namespace

std::unique_ptr<Source> bucketStage(const Bucketing& bucketing,
                                    const std::function<std::unique_ptr<Source>(const OpenInput&)>& count,
                                    Opening opening) {
  PlanRun& run = opening.run;
  const auto input = spooled(run, std::move(opening.input));
  const JobFacts before = run.facts;
  const auto counts = spooled(run, checkOrderStage(bucketing.order, {run, count(Spool::opener(input)), opening.wanted,
                                                                     opening.number, opening.label}));
  run.facts = before;  // the user has not asked for that group
  const auto buckets = std::make_shared<Buckets>(run.runtime, run.heldBytes());
  try {
    Spool::Cursor cursor(*counts);
    bucketing.cut(input->size(), cursor, [&](Value first, Value bucket) {
      run.runtime.interrupt.check();
      buckets->firsts.add(deepCopy(first, buckets->firsts.arena()));
      buckets->labels.add(deepCopy(bucket, buckets->labels.arena()));
    });
  } catch (const Error&) {
    rethrowAt("", opening.label);
  }
  return throughSteps(run, Spool::source(input), [buckets, &wanted = opening.wanted](const Locator& locator) {
    return std::make_unique<BucketStep>(*buckets, wanted.paths, locator);
  });
}

}  // namespace mapfold
