#include "streaming/cluster_job.hpp"

#include <algorithm>

#include "api/aggregate.hpp"
#include "api/collection_state.hpp"
#include "api/map_reduce.hpp"
#include "api/steps.hpp"
#include "base/option_names.hpp"
#include "engine/plan/running.hpp"
#include "pipeline/stages.hpp"
#include "value/json/json_writer.hpp"

namespace mapfold {
namespace {

std::string reducerText(const Reduce& reduce) {
  std::string text = reduce.text;
  for (const Reduce::Member& member : partsOf(reduce).members)
    text += concat('{', member.name, ':', reducerText(member.reduce), '}');
  return text;
}

std::string spelt(Value value) {
  Buffer text;
  value.isString() ? text.append(value.bytes()) : appendJson(text, value, JsonStyle::Exact);
  return std::string(text.view());
}

}  // namespace

ClusterJob ClusterJob::of(Map map, Reduce reduce, const Options& options) {
  Identity identity{map.text, reducerText(reduce), {}};
  const JobSpec spec = JobSpec::of(isGiven(map) ? std::move(map) : Map("emit(null, null)"), std::move(reduce), options);
  if (spec.input.filters()) identity.flags.push_back("--query=" + spelt(spec.input.query));
  if (!spec.functors.scope.isNull()) identity.flags.push_back("--scope=" + spelt(spec.functors.scope));
  if (!spec.timezone.empty()) identity.flags.push_back("--timezone=" + spec.timezone);
  if (spec.lenient) identity.flags.emplace_back("--lenient");
  return {std::move(identity), mapReduceJob(spec)};
}

ClusterJob ClusterJob::of(const Json& pipeline, const std::filesystem::path& database,
                          const AggregateOptions& options) {
  Job job = pipelineJob(pipeline, {.database = database}, options);
  const OwnedValue stages = stagesOf(pipeline);
  const std::span<const Value> all = stages.elements();
  const auto group = std::ranges::find_if(all, pipeline::startsWithGroup);
  if (group == all.end() && !options.then.empty())
    throw Error::usage("on a cluster, a pipeline needs a $group: run this one here");
  Identity identity{"", spelt(Value::arrayOf({all.begin(), group == all.end() ? group : group + 1})), {}};
  if (!options.let.is_null()) identity.flags.push_back("--let=" + spelt(view(toValue(options.let))));
  if (options.lenient) identity.flags.emplace_back("--lenient");
  return {std::move(identity), std::move(job)};
}

Response ClusterJob::finish(const std::filesystem::path& database, std::vector<InputFile> inputs,
                            const Sink::Produce& groups) const {
  const Strictness::Scope strictness(runtime().strictness);
  std::ranges::move(job_.plan.files(), std::back_inserter(inputs));
  return job_.sink.deliver(runtime(), database, inputs, [&](const Output& output) {
    JobFacts facts;
    if (split_.rest.nodes.empty() && output.encoding != Output::Encoding::Own) {
      facts = groups(output);
      if (!emits()) facts.output = facts.keys;
    } else {
      const auto results = spooled(runtime(), "", [&](const Output& all) { facts = groups(all); });
      facts.output = runPlan(split_.rest, runtime(), Spool::opener(results), output).output;
    }
    return facts;
  });
}

void mapTask(const Collection& input, Map map, Reduce reduce, const Options& options, const TaskPlace& place,
             const LineWriter& writer) {
  if (!isGiven(map)) throw Error::usage(concat("a map task needs ", option("map"), ", such as 'emit(sec, marks)'"));
  ClusterJob::of(std::move(map), std::move(reduce), options).map(dataOf(input), place, writer);
}

Response reduceTask(const Collection& lines, Map map, Reduce reduce, const Options& options) {
  const ClusterJob job = ClusterJob::of(std::move(map), std::move(reduce), options);
  return job.finish(dataOf(lines).database, {}, [&](const Output& output) {
    return job.reduce(dataOf(lines), output, options.out.mode == Out::Mode::Reduce);
  });
}

}  // namespace mapfold
