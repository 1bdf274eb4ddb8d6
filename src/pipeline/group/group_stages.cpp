#include <algorithm>

#include "base/lasting.hpp"
#include "engine/group/feeders.hpp"
#include "mapfold/builders.hpp"
#include "pipeline/group/accumulation.hpp"
#include "pipeline/group/even_buckets.hpp"
#include "pipeline/stages.hpp"
#include "query/mongo/operands.hpp"

/// `$group`, and the stages that are short for one.
namespace mapfold::pipeline {
namespace {

void setKey(GroupColumns& columns, Value source, const Setting& setting) {
  if (!source.isObject() || source.size() == 0 || isOperation(source))
    return columns.key.push_back(setting.compile(source));
  std::vector<std::string> names;
  for (const auto& [name, part] : source.fields()) {
    checkPlainName(name);
    names.emplace_back(name);
    columns.key.push_back(setting.compile(part));
  }
  columns.shape.emplace(std::move(names));
}

std::shared_ptr<const Accumulation> accumulationOf(const Field& field, const Setting& setting) {
  checkPlainName(field.name);
  const std::string what = concat("the field ", printable(shortened(field.name)));
  const auto [kind, operand] = onlyField(what, "one accumulator, such as {$first: \"$name\"}", field.value);
  try {
    return std::make_shared<const Accumulation>(kind, operand, setting);
  } catch (const Error&) {
    blame(what);
  }
}

/// `accumulators` is an object such as `{n: {$sum: 1}}`. Its `_id` is passed over. They read what lies at `root`.
void addGroup(const StageCall& call, Value key, Value accumulators, std::function<Value(Value)> classify = {},
              const Path& root = {}) {
  Setting ofValues = call.setting;
  ofValues.root = root;
  GroupColumns columns;
  columns.classify = std::move(classify);
  columns.label = call.label;
  setKey(columns, key, call.setting);
  std::vector<PathDemand> demands;
  for (const Expr& part : columns.key) addDemands(demands, part);
  std::vector<Field> origins = {{"_id", key}};
  std::vector<Reduce::Member> members;
  for (const Field& field : accumulators.fields()) {
    if (field.name == "_id") continue;
    const auto accumulation = accumulationOf(field, ofValues);
    accumulation->addDemands(demands);
    origins.emplace_back(field.name, root.empty() ? nullIfMissing(accumulation->passesOn()) : nullptr);
    members.push_back({std::string(field.name), accumulation->reduce()});
    columns.valuesReadKeys = columns.valuesReadKeys || accumulation->needsKeys();
    columns.values.emplace_back([accumulation](const Batch& batch, ValueColumn keys, Arena& arena) {
      return accumulation->evaluate(batch, keys, arena);
    });
  }
  columns.paths = pathsOf(demands);
  const bool serial = std::ranges::any_of(members, [](const Reduce::Member& member) { return member.reduce.serial; });
  Functors functors{.map = {},
                    .reduce = members.empty() ? reducers::count() : Reduce::fields(std::move(members)),
                    .finalize = {},
                    .scope = Value::objectOf({})};
  functors.reduce.serial = serial;
  call.add(op::Group{std::make_shared<const Grouping>(std::move(functors), columnStep(std::move(columns))),
                     Value::objectOf(origins)},
           demands);
}

OwnedValue counting(std::string_view name) { return object({{name, object({{"$sum", 1}})}}); }

Value expectPathOrOperation(std::string_view what, Value value) {
  if (isOperation(value) || (value.isString() && value.bytes().starts_with('$'))) return value;
  throw wrongValue(what, "a path such as \"$city\", or an operator", value);
}

Value outputOfBuckets(Value operand) {
  static const OwnedValue& kCount = lasting(counting("count"));
  const Value output = operand["output"].exists() ? expectObject("output", operand["output"]) : view(kCount);
  if (output["_id"].exists()) throw Error::usage("output cannot have an _id, which tells the bucket");
  return output;
}

/// An expression for as much of the document as the accumulators read.
OwnedValue fieldsReadBy(Value accumulators, const StageCall& call) {
  std::vector<PathDemand> demands;
  for (const Field& field : accumulators.fields()) accumulationOf(field, call.setting)->addDemands(demands);
  ObjectBuilder fields;
  for (const PathDemand& demand : demands) {
    const std::string_view name = demand.path.empty() ? std::string_view() : demand.path[0].name.text();
    if (name.empty() || name.find_first_of("$.") != kNone) return "$$ROOT";
    fields.set(name, concat('$', name));
  }
  return fields;
}

}  // namespace

void parseGroup(const StageCall& call) {
  if (!expectObject("its operand", call.operand)["_id"].exists()) {
    throw Error::usage("it needs an _id: the key, or null for one group of all documents", 15955);
  }
  addGroup(call, call.operand["_id"], call.operand);
}

void parseCount(const StageCall& call) {
  const std::string_view name = textOf("the field's name", call.operand);
  if (name == "_id") throw Error::usage("the count cannot be named _id");
  addGroup(call, nullptr, view(counting(name)));
  call.add(op::Project{Projection::ofProject(view(object({{"_id", 0}})))}).text = "all but _id";
}

void parseSortByCount(const StageCall& call) {
  addGroup(call, expectPathOrOperation("its operand", call.operand), view(counting("count")));
  parseSort({view(object({{"count", -1}})), call.setting, call.label, call.plan});
}

void parseBucket(const StageCall& call) {
  const Value operand = call.operand;
  expectFields(operand, "groupBy boundaries default output", 2);
  const OwnedValue edges = constantOf("boundaries", operand["boundaries"], call.setting);
  const auto isWrongStep = [](Value low, Value high) {
    return typeRank(low.type()) != typeRank(high.type()) || low >= high;
  };
  if (!edges.isArray() || edges.size() < 2 ||
      std::ranges::adjacent_find(edges.elements(), isWrongStep) != edges.elements().end()) {
    throw wrongValue("boundaries", "two or more rising values of one type", edges);
  }
  const OwnedValue others =
      operand["default"].exists() ? constantOf("default", operand["default"], call.setting) : OwnedValue();
  if (others.exists() && others >= edges[0] && others < edges.elements().back()) {
    throw wrongValue("default", "a value outside the boundaries", others);
  }
  const auto classify = [edges, others](Value value) -> Value {
    for (const Value edge : value.isString() ? edges.elements() : Operands()) {
      edge.isString() ? checkComparison(value, edge, kLess, Policy::Mongo) : checkUnlikeTypes(value, edge);
    }
    const auto above = std::upper_bound(edges.elements().begin(), edges.elements().end(), value);
    if (above != edges.elements().begin() && above != edges.elements().end()) return *(above - 1);
    if (others.exists()) return others;
    throw Error(concat(describe(value), " is in no bucket: widen the boundaries, or give a default"));
  };
  addGroup(call, expectPathOrOperation("groupBy", operand["groupBy"]), outputOfBuckets(operand), classify);
}

/// Each document gets its bucket, and is then grouped by it. They are wrapped for that, so that `$$ROOT` stays as it
/// is.
void parseBucketAuto(const StageCall& call) {
  const Value operand = call.operand;
  expectFields(operand, "groupBy buckets output granularity", 2);
  const int64_t count = wholeOf("buckets", operand["buckets"], 1);
  if (count > INT32_MAX) throw wrongValue("buckets", "a number of 32 bits", operand["buckets"]);
  std::optional<Granularity> granularity;
  if (operand["granularity"].exists()) granularity.emplace(textOf("granularity", operand["granularity"]));
  const Value output = outputOfBuckets(operand);
  const Value key = expectPathOrOperation("groupBy", operand["groupBy"]);
  call.addStage("$replaceWith", object({{Bucketing::kKey, key}, {"document", fieldsReadBy(output, call)}}));

  static const OwnedValue& kKeyPath = lasting(OwnedValue(concat('$', Bucketing::kKey)));
  static const OwnedValue& kCount = lasting(counting("value"));
  Plan counts;
  counts.scan.name = "its input";
  addGroup({kKeyPath, call.setting, call.label, counts}, kKeyPath, kCount);
  counts.nodes[0].demands.clear();
  Ordering order = Ordering::of(SortOrder(view(object({{"_id", 1}}))), call.label);
  order.parts[0].path = key.isString() ? key.bytes().substr(1) : Bucketing::kKey;
  Node& node = call.add(op::Bucket{std::bind_front(cutEvenly, count, granularity), std::move(order)});
  node.text = concat("into ", count, " at most");
  node.branches.push_back(std::move(counts));
  addGroup(call, kKeyPath, output, {}, splitPath("document"));
}

}  // namespace mapfold::pipeline
