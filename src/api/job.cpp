#include "api/job.hpp"

#include "engine/plan/explain.hpp"
#include "engine/plan/optimizer.hpp"
#include "input/tables.hpp"

namespace mapfold {

Job::Job(const Execution& execution, bool lenient) : runtime(std::make_unique<Runtime>(execution)) {
  plan.strict = !lenient;
  runtime->tables->lenient = lenient;
}

Response Job::run(const CollectionData& input) const {
  Scan scan = input.scan(*runtime);
  std::ranges::move(plan.files(), std::back_inserter(scan.files));
  return sink.deliver(*runtime, input.database, scan.files,
                      [&](const Output& output) { return plan.run(*runtime, scan.open, output); });
}

std::string Job::explain(const CollectionData& input) const {
  Plan whole = plan;
  whole.scan = input.scan(*runtime);
  return concat(mapfold::explain(optimized(std::move(whole), Wanted())), sink.text(), '\n');
}

}  // namespace mapfold
