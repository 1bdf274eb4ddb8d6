#include <algorithm>

#include "pipeline/group/grouping.hpp"
#include "pipeline/operands.hpp"
#include "pipeline/part.hpp"
#include "pipeline/projection.hpp"

/// `$group`, and the stages that are short for one.
namespace mapfold::pipeline {
namespace {

void addGroup(const StageCall& call, GroupFields fields) {
  const auto grouping = std::make_shared<Grouping>(std::move(fields), call.label);
  call.parts.push_back({.stage = grouping,
                        .demands = grouping->fields().demands(),
                        .trace = [grouping](PathDemand& demand) { return grouping->fields().trace(demand); },
                        .grouping = grouping});
}

OwnedValue counting(std::string_view name) { return object({{name, object({{"$sum", 1}})}}); }

Value expectPathOrOperation(std::string_view what, Value value) {
  if (isOperation(value) || (value.isString() && value.bytes().starts_with('$'))) return value;
  throw wrongValue(what, "a path such as \"$city\", or an operator", value);
}

}  // namespace

void parseGroup(const StageCall& call) {
  if (!expectObject("its operand", call.operand)["_id"].exists()) {
    throw Error::usage("it needs an _id: the key, or null for one group of all documents", 15955);
  }
  addGroup(call, {call.operand["_id"], call.operand, call.setting});
}

void parseCount(const StageCall& call) {
  const std::string_view name = textOf("the field's name", call.operand);
  if (name == "_id") throw Error::usage("the count cannot be named _id");
  addGroup(call, {nullptr, view(counting(name)), call.setting});
  const auto trace = [](PathDemand& demand) { return demand.path[0].name.text() == "_id" ? Lead::Here : Lead::Before; };
  call.parts.push_back({Part::Kind::OneToOne,
                        projectionStage(Projection::ofProject(view(object({{"_id", 0}}))), call.label),
                        {},
                        trace});
}

void parseSortByCount(const StageCall& call) {
  addGroup(call, {expectPathOrOperation("its operand", call.operand), view(counting("count")), call.setting});
  parseSort({view(object({{"count", -1}})), call.setting, call.label, {}, call.parts});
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
  const OwnedValue count = counting("count");
  const Value output = operand["output"].exists() ? expectObject("output", operand["output"]) : view(count);
  if (output["_id"].exists()) throw Error::usage("output cannot have an _id, which is the bucket's lower boundary");
  GroupFields fields(expectPathOrOperation("groupBy", operand["groupBy"]), output, call.setting);
  fields.classify = [edges, others](Value value) -> Value {
    const auto above = std::upper_bound(edges.elements().begin(), edges.elements().end(), value);
    if (above != edges.elements().begin() && above != edges.elements().end()) return *(above - 1);
    if (others.exists()) return others;
    throw Error(concat(describe(value), " is in no bucket: widen the boundaries, or give a default"));
  };
  addGroup(call, std::move(fields));
}

}  // namespace mapfold::pipeline
