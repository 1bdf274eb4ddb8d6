#include "api/map_reduce.hpp"

#include "api/resolve.hpp"
#include "base/option_names.hpp"
#include "engine/checks/wrong_calls.hpp"
#include "engine/group/key_reducer.hpp"

namespace mapfold {
namespace {

void checkResultOptions(const Selection& results, Out::Mode mode) {
  if (!results.top.by.empty() && (results.top.count == 0 || results.sorts())) {
    throw Error::usage(concat(option("Top::by"), " goes with ", option("Options::top"),
                              results.sorts() ? concat(", but not with ", option("Options::order")) : ""));
  }
  if (mode == Out::Mode::Reduce && (results.top.count != 0 || results.filters())) {
    throw Error::usage(
        concat(option(results.filters() ? "Options::having" : "Options::top"),
               " would keep new values out of the stored totals: reduce them all, and choose in a second job"));
  }
  if ((mode == Out::Mode::Reduce || mode == Out::Mode::Merge) && !results.select.empty()) {
    throw Error::usage(concat(option("Options::select"),
                              " changes the results that are to be matched by _id: store them as they are, "
                              "and select when you read them"));
  }
}

void checkWrongCalls(const JobSpec& spec, const Functors& resolved) {
  if ((spec.results.sorts() || !spec.results.per.empty()) && spec.input.limit != 0 && !spec.input.sorts()) {
    throw Error::usage(concat(option("Options::limit"), " cuts the input short, and not the results of ",
                              option(spec.results.sorts() ? "Options::order" : "Options::per"),
                              ": for the first results, give ",
                              option("Options::top", std::to_string(spec.input.limit)),
                              "; to read only the first documents, add ", option("Options::sort", "'{$natural: 1}'")));
  }
  const auto syntaxOf = [](const FunctorInfo& functor, bool isWritten) {
    return isWritten && !functor.javascript ? std::optional(parseSyntax(functor.text)) : std::nullopt;
  };
  const Reduce::State& given = partsOf(spec.functors.reduce);
  const bool isBareBuiltin = given.trusted && given.arguments == nullptr && given.pivot == nullptr;
  checkFunctors(spec.input.condition(), syntaxOf(resolved.map, !partsOf(spec.functors.map).isMade()),
                syntaxOf(resolved.reduce, !given.isMade() || isBareBuiltin));
}

/// Reduces stored results with new ones. Its counters and end hooks belong to the job.
void makeResuming(Sink& sink, const Runtime& runtime, const JobSpec& spec,
                  const std::shared_ptr<const Grouping>& grouping, bool sorts) {
  sink.store = [&runtime, out = spec.out, grouping, sorts](const CollectionName& target,
                                                           const std::shared_ptr<const Spool>& results,
                                                           ReplaceGuard* guard, JobFacts& facts) {
    std::optional<KeyReducer> reducer;
    const auto resume = [&](Value key, Value stored, Value fresh) {
      if (!reducer) reducer.emplace(runtime, grouping->functors(), grouping->plan(), true);
      return reducer->resume(key, stored, fresh);
    };
    Sink::of(runtime, out, false, sorts, resume).store(target, results, guard, facts);
    if (!reducer) return;
    reducer->finish();
    for (const auto& [name, amount] : reducer->facts.counters) facts.count(name, amount);
  };
}

std::string stepsText(const Functors& functors) {
  const auto named = [](const FunctorInfo& functor) { return functor.text.empty() ? "a C++ functor" : functor.text; };
  return concat(named(functors.map), ", reduced by ", named(functors.reduce),
                partsOf(functors.finalize).make ? concat(", finalized by ", named(functors.finalize)) : "");
}

}  // namespace

JobSpec JobSpec::of(Map map, Reduce reduce, const Options& options) {
  const Vocabulary known{options.registry, toValue(options.scope), TimeZone(options.timezone)};
  return {.functors = {.map = isGiven(map) ? std::move(map) : Map(kMapOfAll),
                       .reduce = std::move(reduce),
                       .finalize = options.finalize,
                       .scope = known.scope,
                       .reduceSingleValues = options.reduceSingleValues},
          .input = {.query = toValue(options.query),
                    .sample = options.sample,
                    .sort = toValue(options.sort),
                    .limit = options.limit,
                    .known = known},
          .results = {.query = toValue(options.having),
                      .sample = {0, options.sample.seed},
                      .sort = toValue(options.order),
                      .top = options.top,
                      .per = options.per,
                      .select = options.select,
                      .known = known,
                      .ofResults = true},
          .combine = options.combine,
          .lenient = options.lenient,
          .timezone = options.timezone,
          .out = options.then.empty() ? options.out : Out(),
          .registry = options.registry,
          .execution = options.execution,
          .later = options.then.empty() ? std::nullopt : std::optional(options)};
}

void addMapReduce(Job& job, const JobSpec& spec) {
  checkResultOptions(spec.results, spec.out.mode);
  addSelection(job.plan, spec.input, job.runtime.get());
  Functors functors = spec.functors;
  resolveFunctors(functors, spec.registry, spec.combine, spec.timezone, spec.input.known.ofPairs, *job.runtime);
  if (!spec.lenient) checkWrongCalls(spec, functors);
  if (partsOf(functors.reduce).emits() && (spec.out.mode == Out::Mode::Merge || spec.out.mode == Out::Mode::Reduce)) {
    throw Error::usage("keys may repeat in the results of a reducer that emits, so they can only replace a collection");
  }
  const bool resumes = spec.out.mode == Out::Mode::Reduce;
  const auto grouping = std::make_shared<const Grouping>(std::move(functors), resumes);
  job.plan.add(op::Group{grouping}, "reduce " + grouping->functors().reduce.text, stepsText(grouping->functors()));
  addSelection(job.plan, spec.results, job.runtime.get());
  const bool sorts = spec.results.top.count != 0 || spec.results.sorts() || !spec.results.per.empty();
  job.sink = Sink::of(*job.runtime, spec.out, spec.functors.strict, sorts);
  if (resumes) makeResuming(job.sink, *job.runtime, spec, grouping, sorts);
}

}  // namespace mapfold
