#include "api/rerun.hpp"

#include <algorithm>
#include <cstdlib>

#include "base/option_names.hpp"
#include "pipeline/stages.hpp"
#include "rerun/follow.hpp"
#include "value/packed.hpp"

namespace mapfold {
namespace {

class IdentityBuilder {
 public:
  /// Of `Options` or `AggregateOptions`.
  explicit IdentityBuilder(const auto& options) {
    add(view(toValue(options.scope)));
    add(options.timezone);
    const char* processZone = std::getenv("TZ");  // which lenient JavaScript has
    add(processZone != nullptr ? processZone : "");
    if (options.registry == nullptr) return;
    size_t own = options.registry->size() - Registry().size();
    for (const Registry::Plugin& plugin : options.registry->plugins) {
      add(plugin.path);
      own -= plugin.entries;
      identity_.hasOwnCode = true;
    }
    identity_.needsKey = own != 0;
  }

  void add(Value value) { pack(bytes_, value); }

  /// Of `Options` or a `NextStep`, up to its group.
  void addStep(const Map& map, const Reduce& reduce, const auto& step) {
    add(map.text);
    add(reduce.text);
    identity_.needsKey = identity_.needsKey || partsOf(map).isMade() || partsOf(reduce).isMade();
    add(view(toValue(step.query)));
    add(step.combine);
  }

  PlanIdentity finish() && {
    identity_.text = bytes_.view();
    identity_.hasOwnCode = identity_.hasOwnCode || identity_.needsKey;
    return std::move(identity_);
  }

 private:
  PlanIdentity identity_;
  Buffer bytes_;
};

Response runWithCache(const Job& job, const CollectionData& input) {
  Plan whole = job.plan;
  whole.scan = input.scan(*job.runtime);
  CacheUse use;
  Response response = job.deliver(job.sink, input, whole.files(), [&](const Output& output) {
    return runCached(*job.runtime, whole, input, job.cache, job.identity, output, use);
  });
  response.cache = use;
  return response;
}

Response runFollowing(const Job& job, const CollectionData& input) {
  const bool onlyNew = !followsTotals(job.plan);
  if (job.follow.every.count() <= 0)
    throw Error::usage(concat(option("Follow::every"), " must be a millisecond or more"));
  if (job.sink.store && (onlyNew || !job.sink.replaces)) {
    throw Error::usage(concat("with ", option("Options::follow"), ", ", job.sink.label,
                              " can only replace a collection, and only with the results of a group"));
  }
  Sink sink = job.sink;
  Response last;
  const auto deliver = [&](std::vector<InputFile> inputs, const Sink::Produce& produce) {
    std::ranges::move(job.plan.files(), std::back_inserter(inputs));
    last = job.deliver(sink, input, inputs, produce);
    last.onlyNew = onlyNew;
    sink.sparesOtherData = false;  // from now on it replaces its own results
    return job.follow.update(last);
  };
  follow(*job.runtime, job.plan, input, {deliver, job.follow.every, job.stop});
  return last;
}

}  // namespace

PlanIdentity identityOf(const Map& map, const Reduce& reduce, const Options& options) {
  if (options.cache.folder.empty()) return {};
  IdentityBuilder identity(options);
  identity.addStep(map, reduce, options);
  return std::move(identity).finish();
}

PlanIdentity identityOf(Value stages, const AggregateOptions& options) {
  if (options.cache.folder.empty()) return {};
  IdentityBuilder identity(options);
  identity.add(view(toValue(options.let)));
  for (const Value stage : stages.elements()) {
    identity.add(stage);
    if (pipeline::startsWithGroup(stage)) return std::move(identity).finish();
  }
  for (const NextStep& step : options.then) {
    identity.addStep(step.map, step.reduce, step);
    if (isGiven(step.reduce)) break;
  }
  return std::move(identity).finish();
}

Response runAsAsked(const Job& job, const CollectionData& input) {
  if (!job.follow.update && job.cache.folder.empty()) return job.run(input);
  const Strictness::Scope strictness(job.runtime->strictness);
  const std::string asked = option(job.follow.update ? "Options::follow" : "Options::cache");
  if (job.follow.update && !job.cache.folder.empty())
    throw Error::usage(concat(asked, " keeps its own states, and does not go with ", option("Options::cache")));
  if (input.paths.empty() && input.name.empty())
    throw Error::usage(concat(asked, " is for files, and not for documents in memory"));
  return job.follow.update ? runFollowing(job, input) : runWithCache(job, input);
}

}  // namespace mapfold
