#include "api/job.hpp"

#include "api/resolve.hpp"
#include "engine/key_reducer.hpp"
#include "engine/map_phase.hpp"
#include "engine/reduce_phase.hpp"
#include "query/sort_order.hpp"
#include "store/collection_data.hpp"
#include "store/folder.hpp"
#include "value/key.hpp"
#include "value/values.hpp"

namespace mapfold {
namespace {

Functors resolved(Functors functors, const Options& options, const Runtime& runtime) {
  resolveFunctors(functors, options.registry, options.combine, runtime);
  return functors;
}

/// Results arrive in key order, and the sort keeps that order among ties.
uint64_t selectTop(const Runtime& runtime, const Spool& results, const Top& top, const Output& output) {
  Spool::Cursor cursor(results);
  Value result = cursor.next();
  while (result.exists() && !top.rankOf(result).exists()) result = cursor.next();
  if (results.size() != 0 && !result.exists()) throw Error(concat("--by ", top.by, " is in no result's value"));
  if (top.by.empty() && top.rankOf(result).isObject()) {
    throw Error::usage(
        concat("--top needs --by FIELD to compare values such as ", shortened(top.rankOf(result).toString())));
  }
  const auto order = [&](Value each, Buffer& key) {
    appendKey(key, top.rankOf(each));
    invertKey(key, 0);
  };
  return select(runtime, *results.source(), {.order = order, .limit = top.count}, output).documents;
}

}  // namespace

Selection compileSelection(const Json& query, const Json& sort, uint64_t limit) {
  Selection selection{.filter = Filter(view(toValue(query))), .limit = limit};
  if (const SortOrder order(view(toValue(sort))); !order.empty()) {
    selection.order = [order](Value document, Buffer& key) { order.appendKey(document, key); };
  }
  return selection;
}

Delivery::Delivery(const Runtime& runtime, const Top& top, const Out& out, const std::filesystem::path& database,
                   std::vector<InputFile> inputs)
    : runtime_(runtime), top_(top), out_(out), target_{out.db.empty() ? database : out.db, out.name} {
  if (top.count == 0 && !top.by.empty()) throw Error::usage("--by goes with --top");
  if (top.count != 0 && out.mode == Out::Mode::Reduce) {
    throw Error::usage(
        "--top would keep new values out of the stored totals: reduce them all, and take the top in a second job");
  }
  if (!out.namesCollection()) return;
  const auto file = findCollection(target_.folder, target_.name);
  if (const FileName name(out.name); !file && name.isCollection()) {
    throw Error::usage(concat("--out takes a collection's name, with no extension: ", name.collection));
  }
  if (out.mode == Out::Mode::Guarded) guard_.emplace(runtime, std::move(inputs));
  if (guard_ && file) guard_->check(*file);
}

std::shared_ptr<Spool> Delivery::spool(const Produce& produce) const {
  auto results = std::make_shared<Spool>(runtime_, "results");
  produce(results->output());
  results->finish();
  return results;
}

void Delivery::deliver(const Produce& produce, const Resume& resume, Response& response) {
  const Produce produceTop = [&](const Output& output) { return selectTop(runtime_, *spool(produce), top_, output); };
  const Produce& chosen = top_.count != 0 ? produceTop : produce;
  CollectionData results{.database = target_.folder};
  if (out_.mode == Out::Mode::Lines) {
    response.counts.output =
        chosen({Output::Encoding::JsonLines, [this](std::string_view text, uint64_t) { out_.writer(text); }});
  } else if (out_.mode == Out::Mode::Inline) {
    results.spool = spool(chosen);
    response.counts.output = results.spool->size();
  } else {
    response.counts.output = store(chosen, resume);
    response.collection = results.name = out_.name;
  }
  response.results = Collection(std::make_shared<CollectionData>(std::move(results)));
}

uint64_t Delivery::store(const Produce& produce, const Resume& resume) {
  auto results = spool(produce);
  if (out_.mode == Out::Mode::Guarded || out_.mode == Out::Mode::Replace) {
    return replaceCollection(runtime_, target_, *results, guard_ ? &*guard_ : nullptr);
  }
  if (top_.count != 0) {
    results = spool([&](const Output& output) {
      return select(runtime_, *results->source(), {.order = appendIdOrder}, output).documents;
    });
  }
  return mergeIntoCollection(runtime_, target_, *results, out_.mode == Out::Mode::Reduce ? resume : Resume());
}

Job::Job(Map map, Reduce reduce, const Options& options)
    : options_(options),
      runtime_(options.execution),
      selection_(compileSelection(options.query, options.sort, options.limit)),
      functors_(
          resolved({std::move(map), std::move(reduce), options.finalize, toValue(options.scope)}, options, runtime_)),
      plan_(functors_.reduce) {
  if (options.out.mode == Out::Mode::Reduce) plan_.checkResumable();
}

Response Job::run(const CollectionData& input) const {
  const std::vector<InputFile> files = input.files(runtime_);
  const auto source = input.open(runtime_, files);
  return run(input.database, files, [&](const Output& output) { return mapAndReduce(*source, output); });
}

Response Job::run(const std::filesystem::path& database, std::vector<InputFile> inputs,
                  const std::function<JobFacts(const Output&)>& compute) const {
  Delivery delivery(runtime_, options_.top, options_.out, database, std::move(inputs));
  JobFacts facts;
  std::optional<KeyReducer> resumer;
  const auto resume = [&](Value key, Value stored, Value fresh) {
    if (!resumer) resumer.emplace(runtime_, functors_, plan_, true);
    return resumer->resume(key, stored, fresh);
  };
  Response response;
  delivery.deliver([&](const Output& output) { return (facts = compute(output)).keys; }, resume, response);
  if (resumer) {
    resumer->finish();
    facts.merge(resumer->facts);
  }
  response.counts = {facts.input, facts.emits, facts.keys, response.counts.output};
  response.counters = std::move(facts.counters);
  response.skipped = std::move(facts.skipped);
  response.timeMillis =
      static_cast<uint64_t>((std::chrono::steady_clock::now() - start_) / std::chrono::milliseconds(1));
  return response;
}

JobFacts Job::mapAndReduce(Source& source, const Output& output) const {
  Shuffle shuffle(runtime_, plan_.columns());
  JobFacts facts;
  if (selection_.order || selection_.limit != 0) {
    Spool chosen(runtime_, "");
    const Skipped skipped = select(runtime_, source, selection_, chosen.output()).skipped;
    chosen.finish();
    facts = mapInto(shuffle, *chosen.source(), Filter(Value()), functors_, plan_);
    facts.skipped = skipped;
  } else {
    facts = mapInto(shuffle, source, selection_.filter, functors_, plan_);
  }
  facts.checkPaths();
  facts.merge(reduceFrom(shuffle, functors_, plan_, output, options_.out.mode == Out::Mode::Reduce));
  return facts;
}

}  // namespace mapfold
