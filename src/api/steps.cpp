#include "api/steps.hpp"

#include "api/collection_state.hpp"
#include "api/rerun.hpp"
#include "api/shared_options.hpp"
#include "base/option_names.hpp"
#include "value/failure.hpp"

namespace mapfold {
namespace {

void refuseWithoutReduce(const NextStep& step) {
  const auto refuse = [](bool given, std::string_view optionName, const std::string& remedy) {
    if (given) throw Error::usage(concat(option(optionName), " goes with ", option("reduce"), remedy));
  };
  const auto instead = [](std::string_view optionName) { return ": in a step with none, give " + option(optionName); };
  refuse(isGiven(step.map), "map", instead("Options::select"));
  refuse(partsOf(step.finalize).make || !step.finalize.text.empty(), "Options::finalize", instead("Options::select"));
  refuse(step.combine, "Options::combine", "");
  refuse(!step.having.is_null(), "Options::having", instead("Options::query"));
  refuse(!step.order.is_null(), "Options::order", instead("Options::sort"));
  refuse(step.top.count != 0 || !step.top.by.empty(), step.top.count != 0 ? "Options::top" : "Top::by",
         concat(instead("Options::limit"), " and ", option("Options::sort", "'desc(X)'")));
}

Sink sinkOfDocuments(const Job& job, const Out& out) {
  if (out.mode != Out::Mode::Merge && out.mode != Out::Mode::Reduce) return Sink::of(*job.runtime, out, true);
  throw Error::usage(concat("keys may repeat in the results of a last step with no ", option("reduce"),
                            ", so they can only replace a collection"));
}

/// Returns whether it gives a join's pairs.
bool addStep(Job& job, const NextStep& step, const Options& whole, const Out& out, bool ofPairs) {
  Options own = withShared(step, whole);
  own.then.clear();
  own.out = out;
  JobSpec spec = JobSpec::of(step.map, step.reduce, own);
  spec.input.known.ofPairs = ofPairs;
  if (isGiven(step.reduce)) return addMapReduce(job, spec), false;
  refuseWithoutReduce(step);
  spec.input.per = step.per;
  spec.input.select = step.select;
  addSelection(job.plan, spec.input, job.runtime.get());
  job.sink = sinkOfDocuments(job, out);
  return ofPairs && step.select.empty();
}

}  // namespace

void addLaterSteps(Job& job, const Options& whole, bool ofPairs) {
  if (whole.then.empty()) return void(job.sink = sinkOfDocuments(job, whole.out));
  job.plan.endStep();
  for (const NextStep& step : whole.then) {
    const Out out = &step == &whole.then.back() ? whole.out : Out();
    ofPairs = inStep(job.plan.steps + 1, [&] { return addStep(job, step, whole, out, ofPairs); });
    job.plan.endStep();
  }
}

Job findJobInto(const Out& out, const FindOptions& options) {
  const Selection selection = Selection::of(options);
  Job job(options.execution, {.on = !options.lenient, .zone = selection.known.zone});
  job.follow = options.follow;
  inStep(firstStepOf(options.then), [&] { addSelection(job.plan, selection, job.runtime.get()); });
  addLaterSteps(job, withShared<Options>(options, {.out = out}));
  return job;
}

Job findJob(const FindOptions& options, std::optional<Output> output) {
  Job job = findJobInto({}, options);
  job.sink = {.output = std::move(output), .keptAs = ""};
  return job;
}

Response Collection::findInto(const Out& out, const FindOptions& options) const {
  return runAsAsked(findJobInto(out, options), dataOf(*this));
}

Job mapReduceJob(const JobSpec& spec) {
  Job job(spec.execution, {.on = !spec.lenient, .zone = spec.input.known.zone});
  inStep(spec.later ? 1 : 0, [&] { addMapReduce(job, spec); });
  if (spec.later) addLaterSteps(job, *spec.later);
  return job;
}

}  // namespace mapfold
