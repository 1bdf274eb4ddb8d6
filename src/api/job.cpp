#include "api/job.hpp"

#include "engine/plan/explain.hpp"
#include "engine/plan/optimizer.hpp"
#include "engine/plan/running.hpp"
#include "input/tables.hpp"

namespace mapfold {
namespace {

Output reporting(const Runtime& runtime, const Output& output) {
  if (!output.write) return output;
  Output counted = output;
  counted.write = [&runtime, &output](std::string_view bytes, uint64_t documents) {
    output.write(bytes, documents);
    runtime.reportWritten(documents);
  };
  return counted;
}

}  // namespace

Job::Job(const Execution& execution, const Strictness& strictness)
    : runtime(std::make_unique<Runtime>(execution)), stop(execution.stop) {
  plan.strict = strictness.on;
  runtime->strictness = strictness;
  runtime->tables->lenient = !strictness.on;
}

Response Job::run(const CollectionData& input) const {
  const Strictness::Scope strictness(runtime->strictness);
  Plan whole = plan;
  whole.scan = input.scan(*runtime);
  return deliver(sink, input, whole.files(),
                 [&](const Output& output) { return runPlan(whole, *runtime, whole.scan.open, output); });
}

Response Job::deliver(const Sink& to, const CollectionData& input, const std::vector<InputFile>& files,
                      const Sink::Produce& produce) const {
  return to.deliver(*runtime, input.database, files,
                    [&](const Output& output) { return produce(reporting(*runtime, output)); });
}

std::string Job::explain(const CollectionData& input) const {
  Plan whole = plan;
  whole.scan = input.scan(*runtime);
  return concat(mapfold::explain(optimized(std::move(whole), Wanted())), sink.text(), '\n');
}

}  // namespace mapfold
