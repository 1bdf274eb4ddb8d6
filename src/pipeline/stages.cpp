#include "pipeline/stages.hpp"

#include <algorithm>
#include <array>

#include "query/mongo/operands.hpp"
#include "query/mongo/sort_order.hpp"

namespace mapfold::pipeline {
namespace {

/// MongoDB's limit.
constexpr size_t kMostStages = 1000;

void parseMatch(const StageCall& call) {
  const ExprEnvironment environment = call.setting.environment();
  const Filter filter(expectObject("its query", call.operand), &environment);
  if (!filter.matchesAll()) call.add(op::Filter{filter}, filter.demands());
}

void parseLimit(const StageCall& call) {
  call.plan.slice(0, static_cast<uint64_t>(wholeOf("it", call.operand, 1)), call.label);
}

void parseSkip(const StageCall& call) {
  call.plan.slice(static_cast<uint64_t>(wholeOf("it", call.operand, 0)), 0, call.label);
}

void parseUnwind(const StageCall& call) {
  if (call.operand.isObject()) expectFields(call.operand, "path includeArrayIndex preserveNullAndEmptyArrays", 1);
  const Value path = call.operand.isObject() ? call.operand["path"] : call.operand;
  if (!path.isString() || !path.bytes().starts_with('$')) throw wrongValue("its path", "one such as \"$tags\"", path);
  const Value index = call.operand["includeArrayIndex"];
  const Value keeps = call.operand["preserveNullAndEmptyArrays"];
  if (keeps.exists() && keeps.type() != Type::Bool) throw wrongValue("preserveNullAndEmptyArrays", "a boolean", keeps);
  const PathDemand array{pathOf("its path", path.bytes().substr(1))};
  call.add(op::Unnest{array.path, index.exists() ? pathOf("includeArrayIndex", index) : Path(), isTrue(keeps)},
           {&array, 1});
}

void parseSample(const StageCall& call) {
  expectFields(call.operand, "size", 1);
  const Value size = call.operand["size"];
  if (!size.isNumber() || size < 0) throw wrongValue("size", "a number from 0 up", size);
  if (size < 1) return call.addStage("$match", object({{"$alwaysFalse", 1}}));
  const auto count = static_cast<uint64_t>(std::min(size.asDouble(), 0x1p62));
  const auto shuffle = [&](std::function<void(Value, Value*)> pick) {
    call.add(op::Sort{{.parts = {{}}, .pick = std::move(pick)}}).text = "chance";
  };
  Chance& chance = call.setting.shared.chance;
  const void* site = call.operand.fields().data();
  if (call.setting.inLookup) {  // Each document needs another sample.
    shuffle([draw = chance.drawsOf(site)](Value /*document*/, Value* rank) { *rank = draw(); });
    return call.plan.slice(0, count, call.label);
  }
  const uint64_t seed = chance.seedOf(site);
  call.add(op::Sample{count, seed}).text.clear();
  // Any first few must be a fair sample too.
  shuffle([seed](Value document, Value* rank) {
    uint64_t bits = mixedBits(seed);
    for (const char byte : document.toString()) bits = mixedBits(bits + static_cast<uint8_t>(byte));
    *rank = static_cast<int64_t>(bits);
  });
}

void parseRedact(const StageCall& call) {
  call.addStage("$replaceWith", object({{"left", object({{kRedactOperator, call.operand}})}}));
  call.plan.add(op::Filter{Filter(view(OwnedValue::parse("{left: {$exists: true}}")))}, call.label, "what is left");
  call.addStage("$replaceWith", "$left");
}

/// Its input is one empty document.
void parseDocuments(const StageCall& call) {
  if (!call.setting.lacksInput || !call.plan.nodes.empty())
    throw Error::usage("it can only start a pipeline that names no collection", 73);
  // Unlike `$unwind`, `$size` fails for all but an array.
  const OwnedValue checked = OwnedValue::parse(R"({$cond: [{$size: "$all"}, "$all", []]})");
  call.addStage("$replaceWith", object({{"all", call.operand}}));
  call.addStage("$replaceWith", object({{"all", checked}}));
  call.addStage("$unwind", "$all");
  call.addStage("$replaceWith", "$all");
}

struct StageKind {
  std::string_view name;
  void (*parse)(const StageCall&);
};

constexpr auto kKinds = std::to_array<StageKind>({
    {"$match", parseMatch},
    {"$sort", parseSort},
    {"$limit", parseLimit},
    {"$skip", parseSkip},
    {"$unwind", parseUnwind},
    {"$group", parseGroup},
    {"$count", parseCount},
    {"$sortByCount", parseSortByCount},
    {"$bucket", parseBucket},
    {"$bucketAuto", parseBucketAuto},
    {"$facet", parseFacet},
    {"$unionWith", parseUnionWith},
    {"$lookup", parseLookup},
    {"$graphLookup", parseGraphLookup},
    {"$setWindowFields", parseSetWindowFields},
    {"$sample", parseSample},
    {"$redact", parseRedact},
    {"$documents", parseDocuments},
});

Error unknownStage(std::string_view name) {
  if (name == "$out" || name == "$merge")
    return Error::usage("it can only be the last stage of the whole pipeline", 40601);
  std::string known = "$project $set $addFields $unset $replaceRoot $replaceWith $out $merge";
  for (const StageKind& kind : kKinds) known += concat(' ', kind.name);
  const std::string nearest = suggestion(name, known);
  return Error::usage(concat("this stage is not supported", nearest.empty() ? "; there are " + known : nearest), 40324);
}

void parseStage(std::string_view name, const StageCall& call) {
  if (const auto* kind = std::ranges::find(kKinds, name, &StageKind::name); kind != kKinds.end()) {
    return kind->parse(call);
  }
  std::optional<Projection> parsed = Projection::ofStage(name, call.operand, call.setting.environment());
  if (!parsed) throw unknownStage(name);
  call.add(op::Project{*parsed}, parsed->demands());
}

}  // namespace

Node& StageCall::add(NodeOperation operation, std::span<const PathDemand> demands) const {
  Node& node = plan.add(std::move(operation), label, operand.toString());
  node.demands = watchesOf(demands, "pipeline");
  return node;
}

void StageCall::addStage(std::string_view name, const ValueArgument& its) const {
  parseStage(name, {its, setting, label, plan});
}

bool startsWithDocuments(Value stages) { return stages[0]["$documents"].exists(); }

bool startsWithGroup(Value stage) { return isListed(stage.fields()[0].name, "$group $count $sortByCount $bucket"); }

void parseSort(const StageCall& call) {
  const SortOrder order(expectObject("its order", call.operand));
  if (order.empty()) throw Error::usage("it needs at least one field, as in {$sort: {total: -1}}");
  call.add(op::Sort{Ordering::of(order, call.label)}, demandsOf(order));
}

std::string labelOfStage(size_t index, std::string_view name) {
  return concat("stage ", index + 1, ", ", printable(shortened(name)));
}

Plan parseStages(Value stages, const Setting& setting, size_t from, const std::function<void(size_t)>& afterEach) {
  if (!stages.isArray()) throw wrongValue("a pipeline", "an array of stages", stages);
  if (stages.size() > kMostStages) throw Error::usage(concat("a pipeline has ", kMostStages, " stages at most"));
  if (setting.lacksInput && from == 0 && !startsWithDocuments(stages))
    throw Error::usage("a pipeline that names no collection must start with $documents", 73);
  Plan plan;
  for (size_t index = from; index < stages.size(); ++index) {
    const auto [name, operand] =
        onlyField(concat("stage ", index + 1), "an object with one field, such as {$limit: 5}", stages[index]);
    const StageCall call{operand, setting, labelOfStage(index, name), plan};
    try {
      parseStage(name, call);
    } catch (const Error&) {
      blame(call.label);
    }
    if (afterEach) afterEach(index);
  }
  return plan;
}

}  // namespace mapfold::pipeline
