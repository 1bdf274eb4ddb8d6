#include <algorithm>
#include <array>

#include "engine/stages/sort_stage.hpp"
#include "engine/stages/streaming_stages.hpp"
#include "pipeline/group/grouping.hpp"
#include "pipeline/operands.hpp"
#include "pipeline/part.hpp"
#include "pipeline/projection.hpp"
#include "query/mongo/operators.hpp"
#include "query/mongo/sort_order.hpp"

namespace mapfold::pipeline {
namespace {

// MongoDB's limits.
constexpr size_t kMostStages = 1000;
constexpr int kDeepestPipeline = 20;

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
    {"$facet", parseFacet},
    {"$unionWith", parseUnionWith},
    {"$lookup", parseLookup},
    {"$setWindowFields", parseSetWindowFields},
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
  const auto projection = std::make_shared<const Projection>(std::move(*parsed));
  call.parts.push_back({Part::Kind::OneToOne, projectionStage(*projection, call.label), projection->demands(),
                        [projection](PathDemand& demand) { return projection->trace(demand); }});
}

}  // namespace

void parseMatch(const StageCall& call) {
  const ExprEnvironment environment = call.setting.environment();
  const Filter filter(expectObject("its query", call.operand), &environment);
  if (!filter.matchesAll()) call.parts.push_back({Part::Kind::Match, matchStage(filter, call.label), filter.demands()});
}

void parseSort(const StageCall& call) {
  const SortOrder order(expectObject("its order", call.operand));
  if (order.empty()) throw Error::usage("it needs at least one field, as in {$sort: {total: -1}}");
  Part part{Part::Kind::Sort, sortStage(Ordering::of(order))};
  for (const SortOrder::Part& each : order.parts()) part.demands.push_back({each.path});
  const SortOrder::Part& first = order.parts()[0];
  if (order.parts().size() == 1 && first.text == "_id" && !first.descending && !call.parts.empty() &&
      call.parts.back().grouping != nullptr) {
    part.stage = call.parts.back().grouping->unlessInOrder(std::move(part.stage));
  }
  call.parts.push_back(std::move(part));
}

void parseLimit(const StageCall& call) {
  call.parts.push_back({.kind = Part::Kind::Slice, .limit = static_cast<uint64_t>(wholeOf("it", call.operand, 1))});
}

void parseSkip(const StageCall& call) {
  call.parts.push_back({.kind = Part::Kind::Slice, .skip = static_cast<uint64_t>(wholeOf("it", call.operand, 0))});
}

std::string labelOfStage(size_t index, std::string_view name) {
  return concat("stage ", index + 1, ", ", printable(shortened(name)));
}

std::vector<Part> parseStages(Value stages, const Setting& setting, size_t from) {
  if (!stages.isArray()) throw wrongValue("a pipeline", "an array of stages", stages);
  if (stages.size() > kMostStages) throw Error::usage(concat("a pipeline has ", kMostStages, " stages at most"));
  std::vector<Part> parts;
  for (size_t index = from; index < stages.size(); ++index) {
    const auto [name, operand] =
        onlyField(concat("stage ", index + 1), "an object with one field, such as {$limit: 5}", stages[index]);
    const StageCall call{operand, setting, labelOfStage(index, name), stages[index + 1], parts};
    const size_t first = parts.size();
    const size_t uses = setting.variableUses();
    try {
      parseStage(name, call);
    } catch (const Error&) {
      blame(call.label);
    }
    for (Part& part : std::span(parts).subspan(first)) {
      part.index = index;
      part.correlated = setting.variableUses() != uses;
    }
  }
  return parts;
}

std::vector<Part> parseInnerStages(Value stages, Setting setting) {
  if (++setting.depth > kDeepestPipeline)
    throw Error::usage(concat("pipelines nest ", kDeepestPipeline, " deep at most"));
  return parseStages(stages, setting);
}

}  // namespace mapfold::pipeline
