#include "api/job.hpp"

#include "api/resolve.hpp"
#include "base/option_names.hpp"
#include "engine/group/key_reducer.hpp"
#include "input/tables.hpp"
#include "store/collection_data.hpp"

namespace mapfold {
namespace {

void checkResultOptions(const Selection& results, Out::Mode mode) {
  if (!results.top.by.empty() && (results.top.count == 0 || results.sorts())) {
    throw Error::usage(concat(option("--by"), " goes with ", option("--top"),
                              results.sorts() ? concat(", but not with ", option("--order")) : ""));
  }
  if (mode == Out::Mode::Reduce && (results.top.count != 0 || results.filters())) {
    throw Error::usage(
        concat(option(results.filters() ? "--having" : "--top"),
               " would keep new values out of the stored totals: reduce them all, and choose in a second job"));
  }
  if ((mode == Out::Mode::Reduce || mode == Out::Mode::Merge) && !results.select.empty()) {
    throw Error::usage(concat(option("--select"),
                              " changes the results that are to be matched by _id: store them as they are, "
                              "and select when you read them"));
  }
}

}  // namespace

JobSpec JobSpec::of(Map map, Reduce reduce, const Options& options) {
  const TimeZone zone(options.timezone);
  return {.functors = {.map = std::move(map),
                       .reduce = std::move(reduce),
                       .finalize = options.finalize,
                       .scope = toValue(options.scope),
                       .reduceSingleValues = options.reduceSingleValues},
          .input = {.query = toValue(options.query),
                    .sort = toValue(options.sort),
                    .limit = options.limit,
                    .zone = zone,
                    .lenient = options.lenient},
          .results = {.query = toValue(options.having),
                      .sort = toValue(options.order),
                      .top = options.top,
                      .select = options.select,
                      .zone = zone,
                      .lenient = options.lenient,
                      .ofResults = true},
          .combine = options.combine,
          .timezone = options.timezone,
          .out = options.out,
          .registry = options.registry,
          .execution = options.execution};
}

Job::Job(JobSpec spec) : spec_(std::move(spec)), runtime_(spec_.execution) {
  runtime_.tables->lenient = spec_.input.lenient;
  checkResultOptions(spec_.results, spec_.out.mode);
  addSelection(inputPlan_, spec_.input);
  Functors functors = spec_.functors;
  resolveFunctors(functors, spec_.registry, spec_.combine, spec_.timezone, runtime_);
  group_ = std::make_shared<GroupStage>(std::move(functors), nullptr, spec_.out.mode == Out::Mode::Reduce);
  plan_ = inputPlan_;
  plan_.add(group_);
  addSelection(plan_, spec_.results);
}

Response Job::run(const CollectionData& input) const {
  const std::vector<InputFile> files = input.files(runtime_);
  return deliver(input.database, files,
                 [&](const Output& output) { return plan_.run(runtime_, input.opener(runtime_, files), output); });
}

Response Job::run(const std::filesystem::path& database, std::vector<InputFile> inputs,
                  const Delivery::Produce& reduce) const {
  Plan after;
  addSelection(after, spec_.results);
  return deliver(database, std::move(inputs), [&](const Output& output) {
    JobFacts facts;
    if (after.empty()) {
      facts = reduce(output);
      facts.output = facts.keys;
    } else {
      const auto results = spooled(runtime_, "", [&](const Output& all) { facts = reduce(all); });
      facts.output = after
                         .run(
                             runtime_, [&](const PathSet&) { return Spool::source(results); }, output)
                         .output;
    }
    return facts;
  });
}

Response Job::deliver(const std::filesystem::path& database, std::vector<InputFile> inputs,
                      const Delivery::Produce& produce) const {
  std::optional<KeyReducer> resumer;
  const auto resume = [&](Value key, Value stored, Value fresh) {
    if (!resumer) resumer.emplace(runtime_, group_->functors(), group_->plan(), true);
    return resumer->resume(key, stored, fresh);
  };
  const bool inKeyOrder = spec_.results.top.count == 0 && !spec_.results.sorts();
  Response response =
      Delivery(runtime_, spec_.out, database, std::move(inputs), {spec_.functors.strict, inKeyOrder, resume})
          .deliver(produce);
  if (!resumer) return response;
  resumer->finish();
  for (const auto& [name, amount] : resumer->facts.counters) response.counters[name] += amount;
  return response;
}

}  // namespace mapfold
