#include <algorithm>

#include "api/aggregate.hpp"
#include "api/collection_state.hpp"
#include "api/steps.hpp"
#include "base/text.hpp"
#include "engine/plan/running.hpp"
#include "session/codes.hpp"
#include "session/commands/indexes.hpp"
#include "session/commands/map_reduce_command.hpp"
#include "session/commands/questions.hpp"
#include "session/commands/read_ahead.hpp"
#include "store/folder.hpp"
#include "value/path.hpp"

namespace mapfold {
namespace {

void forEach(const CommandCall& call, const Collection& collection, std::function<void(Value)> visit) {
  runPlan(Plan(), call.runtime, dataOf(collection).opener(call.runtime), visiting(std::move(visit)));
}

TakeResult addingTo(Cursors::Queue& queue) {
  return [&queue](Value result) { queue.add(result); };
}

/// For a sort of `{$natural: -1}`.
void scanBackwards(const CommandCall& call, const Collection& collection, const Search& search, Cursors::Queue& queue) {
  Cursors::Queue forwards(call.cursors);
  scan(call, collection, {.query = search.query, .projection = search.projection}, addingTo(forwards));
  std::deque<Cursors::Queue> parts;
  while (!forwards.empty()) {
    const OwnedValue batch = forwards.take(call.limits(UINT64_MAX));
    Cursors::Queue& part = parts.emplace_front(call.cursors);
    for (size_t i = batch.size(); i-- > 0;) part.add(batch[i]);
    part.seal();
  }
  const uint64_t end = search.limit == 0 ? UINT64_MAX : search.skip + search.limit;
  for (uint64_t seen = 0; !parts.empty() && seen < end; parts.pop_front()) {
    const OwnedValue batch = parts.front().take({end - seen, SIZE_MAX});
    for (const Value document : batch.elements()) {
      if (++seen > search.skip) queue.add(document);
    }
  }
}

/// The values at a path, as `distinct` finds them: through arrays of objects, and inside an array at its end.
void emitValuesAt(Value value, PathView path, Emitter& emit) {
  if (path.empty()) {
    for (const Value each : value.isArray() ? value.elements() : std::span(&value, 1)) {
      if (each.exists()) emit(each);
    }
  } else if (!value.isArray()) {
    emitValuesAt(path[0].fieldOf(value), path.subspan(1), emit);
  } else if (path[0].isIndex()) {
    emitValuesAt(value[path[0].index], path.subspan(1), emit);
  } else {
    for (const Value element : value.elements()) emitValuesAt(path[0].fieldOf(element), path.subspan(1), emit);
  }
}

/// The field of a reply that holds results: an array under `name`, or a cursor if the command has that field.
std::pair<std::string_view, OwnedValue> resultsField(const CommandCall& call, std::string_view name,
                                                     Cursors::Queue queue, std::string_view remedy) {
  if (call.fields["cursor"].exists()) {
    const OwnedValue reply = call.cursorReply(concat(call.database, ".$cmd.", name), std::move(queue));
    return {"cursor", reply["cursor"]};
  }
  OwnedValue results = queue.take({UINT64_MAX, Session::kMostBatchBytes});
  if (!queue.empty()) throw failure(Code::BsonObjectTooLarge, concat("the ", name, " take over 16 MiB: ", remedy));
  return {name, std::move(results)};
}

/// The documents of system.js, as an object of their values.
OwnedValue storedFunctions(const CommandCall& call) {
  const Namespace space = call.catalog.resolve(call.database, "system.js");
  if (!findCollection(space.folder, space.name)) return {};
  std::map<std::string, OwnedValue> byName;
  forEach(call, call.catalog.readPlainly(space), [&byName](Value document) {
    const Value name = document["_id"];
    if (name.isString() && document["value"].exists()) byName[std::string(name.bytes())] = document["value"];
  });
  std::vector<Field> fields;
  fields.reserve(byName.size());
  for (const auto& [name, value] : byName) fields.emplace_back(name, value);
  return Value::objectOf(fields);
}

MapReduceCommand readMapReduce(const CommandCall& call) {
  MapReduceCommand command({call.fields.all(), "the command"}, call.options.registry, call.execution,
                           view(storedFunctions(call)));
  command.job.functors.reduceSingleValues = call.options.reduceSingleValues;
  command.job.functors.onlyDoubles = call.options.onlyDoubles;
  command.job.input.terms = termsOf(call, !call.options.reduceSingleValues);
  return command;
}

/// An empty `database` is the command's.
Namespace named(const CommandCall& call, const std::string& database, const std::string& name) {
  return call.catalog.resolve(database.empty() ? call.database : database, name);
}

Namespace outputOf(const CommandCall& call, const Out& out) {
  Namespace space = named(call, out.db, out.name);
  call.catalog.checkTarget(space);
  return space;
}

void limitResults(Sink& sink, size_t mostBytes) {
  sink.store = [store = std::move(sink.store), mostBytes](const CollectionName& target,
                                                          const std::shared_ptr<const Spool>& results,
                                                          ReplaceGuard* guard, JobFacts& facts) {
    Spool::Cursor cursor(*results);
    for (Value result; (result = cursor.next()).exists();) withinLimit(result, mostBytes);
    store(target, results, guard, facts);
  };
}

/// `target` gets the collection that `$out` or `$merge` names.
pipeline::Terms pipelineTerms(const CommandCall& call, std::optional<Namespace>& target) {
  pipeline::Terms terms = termsOf(call, false);
  terms.read = [&call](const std::string& database, const std::string& name) {
    return dataOf(call.catalog.read(named(call, database, name), call.runtime));
  };
  terms.write = [&call, &target](const std::string& database, const std::string& name) {
    target = named(call, database, name);
    call.catalog.checkTarget(*target);
    return CollectionName{target->folder, name};
  };
  terms.newId = [] {
    Arena arena;
    return OwnedValue(newObjectId(arena));
  };
  terms.mostDocumentBytes = call.options.mostDocumentBytes;
  terms.lacksInput = call.fields["aggregate"] == 1;
  return terms;
}

/// The operand of a first stage `$collStats`, which stands for the pipeline's input.
Value statisticsWanted(const CommandCall& call) {
  const Value first = Value::arrayOf(call.fields.list("pipeline"))[0];
  return first.size() == 1 ? first["$collStats"] : Value();
}

/// `order` is that of the input, if it exists.
OwnedValue stagesOf(const CommandCall& call, Value order = {}) {
  const std::span<const Value> given = call.fields.list("pipeline").subspan(statisticsWanted(call).exists() ? 1 : 0);
  if (order["$natural"].exists())
    throw refusal(Code::CommandNotSupported, "a pipeline's hint of {$natural: -1} is not supported: sort by a field");
  std::vector<OwnedValue> stages(given.begin(), given.end());
  if (order.exists()) stages.insert(stages.begin(), object({{"$sort", order}}));
  return stages;
}

/// Whether the pipeline works on one document at a time, and reads nothing else.
bool onlyStreams(const CommandCall& call) {
  return std::ranges::all_of(call.fields.list("pipeline"), [](Value stage) {
    return stage.isObject() && stage.size() == 1 &&
           isListed(stage.fields()[0].name, "$match $project $set $addFields $unset $replaceRoot $replaceWith $unwind");
  });
}

void streamPipeline(const CommandCall& call, const Collection& collection, const TakeResult& take) {
  std::optional<Namespace> none;
  call.report(
      pipelineJob(view(stagesOf(call)), pipelineTerms(call, none), visiting(take)).run(dataOf(collection)).skipped);
}

void streamFind(const CommandCall& call, const Collection& collection, const TakeResult& take) {
  scan(call, collection, {.query = call.fields.object("filter"), .projection = call.fields.object("projection")}, take);
}

Cursors::Queue findResults(const CommandCall& call, const Namespace& space, const Search& search,
                           Cursors::Limits first) {
  Cursors::Queue queue(call.cursors);
  if (const auto found = findByIds(call, space, search)) {
    for (const OwnedValue& document : *found) queue.add(document);
  } else if (search.sort.size() == 0 && search.skip == 0 && search.limit == 0) {
    return readAhead(call, call.catalog.read(space, call.runtime), first, streamFind);
  } else if (search.sort.size() == 1 && search.sort["$natural"] == -1) {
    scanBackwards(call, call.catalog.read(space, call.runtime), search, queue);
  } else {
    scan(call, call.catalog.read(space, call.runtime), search, addingTo(queue));
  }
  return queue;
}

}  // namespace

pipeline::Terms termsOf(const CommandCall& call, bool allowsWhere) {
  pipeline::Terms terms{.let = call.fields.object("let"),
                        .lenient = true,
                        .registry = call.options.registry,
                        .execution = call.execution,
                        .seed = [&call] { return call.seed++; },
                        .onlyDoubles = call.options.onlyDoubles};
  if (allowsWhere) terms.scopeOfWhere = [&call] { return storedFunctions(call); };
  return terms;
}

CompiledSearch::CompiledSearch(const CommandCall& call, const Search& search, Runtime& runtime)
    : environment(termsOf(call, true), runtime),
      filter(search.query, &environment.expressions()),
      projection(search.projection, search.query, environment.expressions()) {
  environment.prepare();
}

const FindProjection* CompiledSearch::addTo(Plan& plan, const Search& search) const {
  if (!filter.matchesAll()) plan.add(op::Filter{filter}, "query", search.query.toString());
  addSelection(plan, {.sort = search.sort});
  plan.slice(search.skip, search.limit);
  plan.carriesState = environment.carriesState();
  if (projection.asProject() == nullptr) return &projection;
  plan.add(op::Project{*projection.asProject()}, "projection");
  return nullptr;
}

Question questionOf(const CommandCall& call, const Search& search) {
  const Namespace space = call.target();
  Question question{{call.execution, Strictness()}, call.catalog.read(space, call.runtime), space.fullName()};
  const auto compiled = std::make_shared<const CompiledSearch>(call, search, *question.job.runtime);
  question.job.parsed = compiled;
  compiled->addTo(question.job.plan, search);
  return question;
}

uint64_t scan(const CommandCall& call, const Collection& collection, const Search& search, const TakeResult& take) {
  const CompiledSearch compiled(call, search, call.runtime);
  Plan plan;
  const FindProjection* projection = compiled.addTo(plan, search);
  Arena arena;
  const auto add = [&](Value document) {
    arena.reset();
    take(projection != nullptr ? projection->apply(document, arena) : document);
  };
  const Output output = take ? visiting(add) : Output();
  const JobFacts facts = runPlan(plan, call.runtime, dataOf(collection).opener(call.runtime), output);
  call.report(facts.skipped);
  return facts.output;
}

OwnedValue commands::find(const CommandCall& call) {
  const Fields& fields = call.fields;
  for (const std::string_view name : {"tailable", "awaitData", "returnKey", "showRecordId", "min", "max"}) {
    if (name.size() == 3 ? fields.object(name).size() != 0 : fields.flag(name))
      throw refusal(Code::CommandNotSupported, concat("find's ", name, " is not supported"));
  }
  const Namespace space = call.target();
  const OwnedValue order = hintedOrder(call, space, fields, fields.object("sort"));
  const Search search{fields.object("filter"), order, fields.count("skip"), fields.count("limit"),
                      fields.object("projection")};
  const Cursors::Limits limits = call.limits(fields.count("batchSize", CommandCall::kFirstBatch));
  using Life = Cursors::Life;
  const Life life = fields.flag("singleBatch")       ? Life::OneBatch
                    : fields.flag("noCursorTimeout") ? Life::UntilClosed
                                                     : Life::UntilIdle;
  const OwnedValue cursor = call.cursors.open(space.fullName(), findResults(call, space, search, limits), limits, life);
  return object({{"cursor", cursor}, {"ok", 1.0}});
}

OwnedValue commands::getMore(const CommandCall& call) {
  const uint64_t size = call.fields.count("batchSize");
  const OwnedValue cursor = call.cursors.more(call, call.fields.integer("getMore"),
                                              concat(call.database, '.', call.fields.text("collection")),
                                              call.limits(size != 0 ? size : UINT64_MAX));
  return object({{"cursor", cursor}, {"ok", 1.0}});
}

OwnedValue commands::killCursors(const CommandCall& call) {
  std::vector<Value> killed;
  std::vector<Value> notFound;
  for (const Value id : call.fields.list("cursors")) (call.cursors.close(id.asInt()) ? killed : notFound).push_back(id);
  return object({{"cursorsKilled", Value::arrayOf(killed)},
                 {"cursorsNotFound", Value::arrayOf(notFound)},
                 {"cursorsAlive", Value::arrayOf({})},
                 {"cursorsUnknown", Value::arrayOf({})},
                 {"ok", 1.0}});
}

OwnedValue commands::count(const CommandCall& call) {
  const Namespace space = call.target();
  hintedOrder(call, space, call.fields);  // for its refusals, as order changes no count
  const int64_t limit = std::max(call.fields.integer("limit"), -INT64_MAX);
  const Search search{
      call.fields.object("query"), {}, call.fields.count("skip"), static_cast<uint64_t>(std::abs(limit))};
  if (const auto found = findByIds(call, space, search)) return object({{"n", found->size()}, {"ok", 1.0}});
  return object({{"n", scan(call, call.catalog.read(space, call.runtime), search)}, {"ok", 1.0}});
}

Question distinctQuestion(const CommandCall& call) {
  const Namespace space = call.target();
  hintedOrder(call, space, call.fields);  // for its refusals, as the values are sorted
  const auto map = [path = splitPath(call.fields.text("key"))](const Document& document, Emitter& emit) {
    emitValuesAt(document, path, emit);
  };
  return {mapReduceJob({.functors = {.map = map, .reduce = "count", .finalize = {}, .scope = {}, .strict = false},
                        .input = {.query = call.fields.object("query"), .terms = termsOf(call, true)},
                        .lenient = true,
                        .execution = call.execution}),
          call.catalog.read(space, call.runtime), space.fullName()};
}

OwnedValue commands::distinct(const CommandCall& call) {
  const Question question = distinctQuestion(call);
  const Response response = question.job.run(dataOf(question.input));
  call.report(response.skipped);
  Cursors::Queue queue(call.cursors);
  forEach(call, response.results, [&queue](Value result) { queue.add(result["_id"]); });
  const auto [name, values] = resultsField(call, "values", std::move(queue), "use aggregate with $group");
  return object({{name, values}, {"ok", 1.0}});
}

void checkAggregate(const CommandCall& call) {
  std::optional<Namespace> target;
  pipelineJob(view(stagesOf(call)), pipelineTerms(call, target), {});
}

Question aggregateQuestion(const CommandCall& call, std::optional<Namespace>& target, std::optional<Output> output) {
  pipeline::Terms terms = pipelineTerms(call, target);
  if (terms.lacksInput) {
    return {pipelineJob(view(stagesOf(call)), std::move(terms), std::move(output)), Collection::ofLines("{}"),
            concat(call.database, ".$cmd.aggregate")};
  }
  const Namespace space = call.target();
  const OwnedValue stages = stagesOf(call, view(hintedOrder(call, space, call.fields)));
  const Value statistics = statisticsWanted(call);
  return {pipelineJob(stages, std::move(terms), std::move(output)),
          statistics.exists() ? statisticsOf(call, space, statistics) : call.catalog.read(space, call.runtime),
          space.fullName()};
}

OwnedValue commands::aggregate(const CommandCall& call) {
  if (call.fields.flag("explain")) return explained(call, false);
  if (call.fields["aggregate"] != 1 && call.fields["hint"].isNull() && onlyStreams(call)) {
    const Namespace space = call.target();
    return call.cursorReply(
        space.fullName(), readAhead(call, call.catalog.read(space, call.runtime), call.firstLimits(), streamPipeline));
  }
  std::optional<Namespace> target;
  Cursors::Queue queue(call.cursors);
  const Question question = aggregateQuestion(call, target, visiting(addingTo(queue)));
  const Response response = question.job.run(dataOf(question.input));
  if (target) call.catalog.noteWritten(*target);
  call.report(response.skipped);
  return call.cursorReply(question.name, std::move(queue));
}

void checkMapReduce(const CommandCall& call) {
  const MapReduceCommand command = readMapReduce(call);
  call.catalog.resolve(call.database, command.collection);
  if (command.job.out.namesCollection()) outputOf(call, command.job.out);
  mapReduceJob(command.job);
}

Question mapReduceQuestion(const CommandCall& call, std::optional<Namespace>& target) {
  MapReduceCommand command = readMapReduce(call);
  Out& out = command.job.out;
  if (out.namesCollection()) {
    target = outputOf(call, out);
    out.db = target->folder;
  }
  const Namespace space = call.catalog.resolve(call.database, command.collection);
  const Collection input = call.catalog.jobInput(space, call.runtime);
  return {mapReduceJob(command.job), input, space.fullName()};
}

Response runMapReduce(const CommandCall& call) {
  std::optional<Namespace> output;
  Question question = mapReduceQuestion(call, output);
  if (output && call.options.mostDocumentBytes != 0) limitResults(question.job.sink, call.options.mostDocumentBytes);
  Response response = question.job.run(dataOf(question.input));
  if (output) call.catalog.noteWritten(*output);
  call.report(response.skipped);
  return response;
}

OwnedValue commands::mapReduce(const CommandCall& call) {
  const Response response = runMapReduce(call);
  std::pair<std::string_view, OwnedValue> result{"result", response.collection};
  if (response.collection.empty()) {
    Cursors::Queue queue(call.cursors);
    scan(call, response.results, {}, addingTo(queue));
    result = resultsField(call, "results", std::move(queue), "name a collection in out");
  } else if (const Value database = call.fields["out"]["db"]; database.exists()) {
    result.second = object({{"db", database}, {"collection", response.collection}});
  }
  const auto& [input, emit, reduce, output] = response.counts;
  const OwnedValue counts = object({{"input", input}, {"emit", emit}, {"reduce", reduce}, {"output", output}});
  std::vector<Field> counters;
  counters.reserve(response.counters.size());
  for (const auto& [name, amount] : response.counters) counters.emplace_back(name, amount);
  std::vector<Field> reply = {{result.first, result.second}, {"timeMillis", response.timeMillis}, {"counts", counts}};
  if (!counters.empty()) reply.emplace_back("counters", Value::objectOf(counters));
  reply.emplace_back("ok", 1.0);
  return Value::objectOf(reply);
}

}  // namespace mapfold
