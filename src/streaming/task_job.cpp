#include "streaming/task_job.hpp"

#include "api/collection_state.hpp"
#include "api/resolve.hpp"
#include "base/option_names.hpp"
#include "engine/exec/pass.hpp"
#include "value/json/json_writer.hpp"

namespace mapfold {
namespace {

std::string sourceText(FunctorInfo& functor) {
  readScriptFile(functor);
  return functor.text;
}

std::string reducerText(Reduce& reduce) {
  std::string text = sourceText(reduce);
  for (Reduce::Member& member : reduce.members())
    text += concat('{', member.name, ':', reducerText(member.reduce), '}');
  return text;
}

Map orIdle(Map map) {
  return map.make || map.emitted != nullptr || !map.text.empty() ? std::move(map) : Map("emit(null)");
}

}  // namespace

TaskJob::TaskJob(Map map, Reduce reduce, const Options& options)
    : mapText_(sourceText(map)),
      reduceText_(reducerText(reduce)),
      job_(orIdle(std::move(map)), std::move(reduce), options) {
  if (const Selection& input = job_.spec().input; input.sorts() || input.limit != 0) {
    throw Error::usage(
        concat(option(input.sorts() ? "--sort" : "--limit"),
               " needs the whole input in one place, so it cannot be right on a cluster: choose the documents with ",
               option("--query"), ", or first with `mapfold find`"));
  }
  if (job_.group().functors().serial()) {
    throw Error::usage(
        "a functor carries state from call to call, such as a global variable that JavaScript changes, so the job "
        "cannot be right on a cluster: keep the state in the emitted values");
  }
}

SplitJob TaskJob::split() const {
  return {job_.runtime(),
          job_.group(),
          mapText_,
          reduceText_,
          joined(taskFlags(), "\n"),
          "reduce " + job_.group().functors().reduce.text};
}

void TaskJob::map(const CollectionData& input, const TaskPlace& place, const LineWriter& writer) const {
  split().map(job_.inputPlan(), input, place, writer);
}

JobFacts TaskJob::reduce(const CollectionData& lines, const Output& output, bool forResuming) const {
  PlanRun run(job_.runtime(), job_.runtime().groupBytes(1));
  writeInOrder(run, *job_.group().reduceFrom(split().gather(lines, run), run, forResuming), output);
  return std::move(run.facts);
}

std::vector<std::string> TaskJob::taskFlags() const {
  const JobSpec& spec = job_.spec();
  const auto spelt = [](Value value) {
    Buffer text;
    value.isString() ? text.append(value.bytes()) : appendJson(text, value, JsonStyle::KeepTypes);
    return std::string(text.view());
  };
  std::vector<std::string> flags;
  if (spec.input.filters()) flags.push_back("--query=" + spelt(spec.input.query));
  if (!spec.functors.scope.isNull()) flags.push_back("--scope=" + spelt(spec.functors.scope));
  if (!spec.timezone.empty()) flags.push_back("--timezone=" + spec.timezone);
  if (spec.input.lenient) flags.emplace_back("--lenient");
  return flags;
}

void mapTask(const Collection& input, Map map, Reduce reduce, const Options& options, const TaskPlace& place,
             const LineWriter& writer) {
  if (!map.make && map.emitted == nullptr && map.text.empty())
    throw Error::usage(concat("a map task needs ", option("--map"), ", such as 'emit(sec, marks)'"));
  TaskJob(std::move(map), std::move(reduce), options).map(dataOf(input), place, writer);
}

Response reduceTask(const Collection& lines, Map map, Reduce reduce, const Options& options) {
  const TaskJob task(std::move(map), std::move(reduce), options);
  return task.job().run(dataOf(lines).database, {}, [&](const Output& output) {
    return task.reduce(dataOf(lines), output, options.out.mode == Out::Mode::Reduce);
  });
}

}  // namespace mapfold
