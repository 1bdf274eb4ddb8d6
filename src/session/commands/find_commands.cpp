#include <algorithm>

#include "api/collection_state.hpp"
#include "api/steps.hpp"
#include "base/codes.hpp"
#include "base/text.hpp"
#include "session/commands/indexes.hpp"
#include "session/commands/questions.hpp"
#include "session/commands/read_ahead.hpp"
#include "value/path.hpp"

namespace mapfold {
namespace {

/// For a sort of `{$natural: -1}`.
void scanBackwards(const CommandCall& call, const Collection& collection, const Search& search,
                   const TakeResult& take) {
  Cursors::Queue forwards(call.cursors);
  scan(call, collection, {.query = search.query, .projection = search.projection}, forwards.adder());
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
      if (++seen > search.skip) take(document);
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

Search searchOfFind(const Fields& fields, Value order) {
  return {fields.object("filter"), order, fields.count("skip"), fields.count("limit"), fields.object("projection")};
}

Cursors::Queue findResults(const CommandCall& call, const Namespace& space, const Search& search,
                           Cursors::Limits first) {
  if (const auto found = findByIds(call, space, search)) {
    Cursors::Queue queue(call.cursors);
    for (const OwnedValue& document : *found) queue.add(document);
    return queue;
  }
  const auto read = [order = OwnedValue(search.sort)](const CommandCall& again, const Collection& collection,
                                                      const TakeResult& take) {
    const bool isBackwards = order.size() == 1 && order["$natural"] == -1;
    const Search same = searchOfFind(again.fields, order);
    isBackwards ? scanBackwards(again, collection, same, take) : void(scan(again, collection, same, take));
  };
  const bool streams = search.sort.size() == 0 && search.skip == 0 && search.limit == 0;
  return readAhead(call, call.catalog.read(space, call.runtime), streams ? std::optional(first) : std::nullopt, read);
}

}  // namespace

OwnedValue commands::find(const CommandCall& call) {
  const Fields& fields = call.fields;
  for (const std::string_view name : {"tailable", "awaitData", "returnKey", "showRecordId", "min", "max"}) {
    if (name.size() == 3 ? fields.object(name).size() != 0 : fields.flag(name))
      throw refusal(Code::CommandNotSupported, concat("find's ", name, " is not supported"));
  }
  const Namespace space = call.target();
  const OwnedValue order = hintedOrder(call, space, fields, fields.object("sort"));
  const Search search = searchOfFind(fields, order);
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
  const auto [name, values] = call.resultsField("values", std::move(queue), "use aggregate with $group");
  return object({{name, values}, {"ok", 1.0}});
}

}  // namespace mapfold
