#include "streaming/pipeline_task.hpp"

#include "api/delivery.hpp"
#include "engine/exec/pass.hpp"
#include "pipeline/group/grouping.hpp"
#include "value/json/json_writer.hpp"

namespace mapfold {
namespace {

std::string spelt(Value value) {
  Buffer text;
  value.isString() ? text.append(value.bytes()) : appendJson(text, value, JsonStyle::KeepTypes);
  return std::string(text.view());
}

}  // namespace

PipelineTask::PipelineTask(const Json& pipeline, const std::filesystem::path& database, const AggregateOptions& options)
    : database_(database),
      writer_(options.writer),
      aggregation_(view(stagesOf(pipeline)), termsOf(database, options)),
      halves_(aggregation_.split()),
      taskStages_(spelt(halves_.firstStages)) {
  if (!options.let.is_null()) flags_.push_back("--let=" + spelt(view(toValue(options.let))));
  if (options.lenient) flags_.emplace_back("--lenient");
}

SplitJob PipelineTask::split() const {
  return {runtime(), halves_.grouping.mapping(), "", taskStages_, joined(flags_, "\n"), "$group"};
}

void PipelineTask::map(const CollectionData& input, const TaskPlace& place, const LineWriter& writer) const {
  split().map(halves_.before, input, place, writer);
}

JobFacts PipelineTask::reduce(const CollectionData& lines, const Output& output) const {
  PlanRun run(runtime(), runtime().groupBytes(1));
  writeInOrder(run, *halves_.grouping.results(split().gather(lines, run), run), output);
  return std::move(run.facts);
}

Response PipelineTask::finish(const std::vector<InputFile>& inputs, const pipeline::Aggregation::Produce& reduce) {
  const auto produce = [&](const Output& output) {
    JobFacts facts;
    if (halves_.after.empty()) {
      facts = reduce(output);
      facts.output = facts.keys;
      return facts;
    }
    const auto groups = spooled(runtime(), "", [&](const Output& all) { facts = reduce(all); });
    PlanRun run(runtime(), aggregation_.heldBytes());
    facts.output = halves_.after.write(
        run, [&](const PathSet&) { return Spool::source(groups); }, output);
    return facts;
  };
  return respond(aggregation_, database_, writer_,
                 [&](const Output& output) { return aggregation_.deliver(inputs, produce, output); });
}

}  // namespace mapfold
