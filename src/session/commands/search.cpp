#include <algorithm>
#include <map>

#include "api/collection_state.hpp"
#include "api/steps.hpp"
#include "engine/plan/running.hpp"
#include "query/mongo/operands.hpp"
#include "query/mongo/sort_order.hpp"
#include "session/commands/questions.hpp"
#include "session/update/conditions.hpp"
#include "store/folder.hpp"

namespace mapfold {

void forEach(const CommandCall& call, const Collection& collection, TakeResult take) {
  runPlan(Plan(), call.runtime, dataOf(collection).opener(call.runtime), visiting(std::move(take)));
}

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

std::vector<Value> idsOf(Value query) {
  // Past this, a scan does as well as a read for each.
  constexpr size_t kMostIds = 1000;
  const Value condition = query["_id"];
  const Value one = holdsOperators(condition) ? condition["$eq"] : condition;
  const Value list = condition["$in"];
  const std::span<const Value> ids = !one.exists() && list.isArray() ? list.elements() : std::span(&one, 1);
  const auto matchesOthers = [](Value id) { return id.isNull() || id.isArray() || id.type() == Type::Regex; };
  if (ids.size() > kMostIds || std::ranges::any_of(ids, matchesOthers)) return {};
  return {ids.begin(), ids.end()};
}

std::optional<std::vector<OwnedValue>> findByIds(const CommandCall& call, const Namespace& space,
                                                 const Search& search) {
  const std::vector<Value> ids = idsOf(search.query);
  if (ids.empty() || search.sort["$natural"].exists()) return std::nullopt;
  const auto candidates = call.catalog.lookUp(space, call.runtime, ids);
  if (!candidates) return std::nullopt;
  const CompiledSearch compiled(call, search, call.runtime);
  const SortOrder order(search.sort);
  std::multimap<std::string, Value> sorted;
  Arena arena;
  for (const OwnedValue& document : *candidates) {
    if (!compiled.filter.matches(Document(document), arena)) continue;
    Buffer key;
    if (!order.empty()) order.appendKey(document, key);
    sorted.emplace(key.view(), document);
  }
  std::vector<OwnedValue> chosen;
  uint64_t seen = 0;
  for (const auto& [key, document] : sorted) {
    if (++seen > search.skip && (search.limit == 0 || chosen.size() < search.limit))
      chosen.emplace_back(compiled.projection.apply(document, arena));
  }
  return chosen;
}

}  // namespace mapfold
