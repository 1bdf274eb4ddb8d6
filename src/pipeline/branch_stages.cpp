#include <algorithm>

#include "engine/exec/sources.hpp"
#include "pipeline/stages.hpp"
#include "query/mongo/operands.hpp"

namespace mapfold::pipeline {
namespace {

/// Finds what a `$match` requires to be equal between its document and variables.
struct Equalities {
  Equalities(Value query, const Setting& given) : setting(given) {
    addConditions(query, "$eq");
    if (local.parts.empty()) addConditions(query, "$in");
  }

  void addConditions(Value query, std::string_view comparison) {
    add(query["$expr"], comparison);
    const Value all = query["$and"];
    for (const Value inner : all.elements()) addConditions(inner, comparison);
  }

  void add(Value expression, std::string_view comparison) {
    if (const Value all = expression["$and"]; all.isArray()) {
      for (const Value inner : all.elements()) add(inner, comparison);
    }
    const Value operands = expression[comparison];
    const bool isIn = comparison == "$in";
    if (!operands.isArray() || operands.size() != 2 || (isIn && !local.parts.empty())) return;
    for (size_t side = 0; side < 2; ++side) {
      const size_t uses = setting.variableUses();
      const size_t draws = setting.shared.chance.uses();
      Expr ofDocument = setting.compile(operands[side]);
      if (setting.variableUses() != uses) continue;
      Expr ofVariables = setting.compile(operands[1 - side]);
      if (setting.shared.chance.uses() != draws) continue;
      if (setting.variableUses() == uses || ofVariables.paths() != PathSet()) continue;
      foreign.parts.push_back(std::move(ofDocument));
      local.parts.push_back(std::move(ofVariables));
      foreign.texts.push_back(operands[side].toString());
      local.texts.push_back(operands[1 - side].toString());
      (side == 1 ? foreign : local).isList = isIn;
    }
  }

  const Setting& setting;
  JoinKey::Side local;
  JoinKey::Side foreign;
};

/// How many first stages of a lookup are the same for all documents. With fields to join by, the stages follow the
/// join, so only filters that cannot fail go before it.
size_t countSharedStages(Value stages, const Setting& inner, bool byFields) {
  const size_t uses = inner.variableUses();
  size_t count = 0;
  parseStages(stages, inner, 0, [&](size_t index) {
    const Value query = stages[index]["$match"];
    const bool isSafeFilter = query.exists() && query.toString().find("\"$expr\"") == std::string::npos;
    const bool isInput = stages[index]["$documents"].exists();
    if (count == index && inner.variableUses() == uses && (!byFields || isSafeFilter || isInput)) ++count;
  });
  if (byFields && inner.lacksInput && count == 0)
    throw Error::usage("with localField, $documents cannot read variables: join in a $match with $expr");
  return count;
}

/// The collection of that name or, with none, the input of `$documents`.
Scan inputOf(Value name, Setting& inner) {
  inner.lacksInput = !name.exists();
  if (name.exists()) return inner.shared.collection(name);
  const auto produce = [](BatchBuilder& batch) { batch.add(Value::objectOf({}), 0); };
  return {.name = "one empty document", .open = [produce](const PathSet& /*paths*/) { return oneChunk(produce); }};
}

}  // namespace

void parseLookup(const StageCall& call) {
  const Value operand = call.operand;
  expectFields(operand, "as from localField foreignField let pipeline", 1);
  if (!operand["from"].exists() && !startsWithDocuments(operand["pipeline"]))
    throw Error::usage("it needs the field from, or a pipeline that starts with $documents");
  LookingUp rules{.as = pathOf("as", operand["as"]), .identity = operand.fields().data()};
  const Value let = operand["let"];
  const bool hasStages = operand["pipeline"].exists();
  const bool byFields = operand["localField"].exists() || operand["foreignField"].exists() || !hasStages;
  const Path local = byFields ? pathOf("localField", operand["localField"]) : Path();
  const Path foreign = byFields ? pathOf("foreignField", operand["foreignField"]) : Path();
  if (!hasStages && let.exists()) throw Error::usage("let goes with a pipeline");
  const Value stages = hasStages ? operand["pipeline"] : Value::arrayOf({});

  Setting around = call.setting.inner();
  around.inFacet = false;
  around.inLookup = true;
  const Scan from = inputOf(operand["from"], around);
  const size_t shared = countSharedStages(stages, around.with(let), byFields);
  const auto instantiate = [=](Plan& further) {
    Setting own = around.with(let);
    own.lacksInput = own.lacksInput && shared == 0;
    further = parseStages(stages, own, shared);
    further.carriesState = own.shared.carriesState();
    LookupWork work{.isRepeatable = !further.carriesState};
    for (const auto& variable : std::span(own.variables).last(let.size()))
      work.variables.emplace_back(variable, &variable->value);
    Equalities equal(byFields ? Value() : stages[shared]["$match"], own);
    work.key =
        byFields ? std::make_shared<JoinKey>(local, foreign) : std::make_shared<JoinKey>(equal.local, equal.foreign);
    return work;
  };

  std::vector<PathDemand> demands;
  if (byFields) demands.push_back({local});
  for (const Field& field : let.fields())
    addDemands(demands, rules.variables.emplace_back(call.setting.compile(field.value)));
  Node& node =
      call.add(op::Lookup{std::move(rules), pathsOf(demands), instantiate, {{{foreign}, "pipeline"}}}, demands);
  node.text = concat("as ", operand["as"].bytes(),
                     byFields ? concat(", on ", dottedPath(local), " = ", dottedPath(foreign)) : "");
  around.lacksInput = around.lacksInput && shared != 0;
  node.branches.push_back(parseStages(Value::arrayOf(stages.elements().first(shared)), around));
  node.branches[0].scan = from;
  instantiate(node.branches.emplace_back());
  node.branches[1].scan.name = "the candidates of each document";
}

void parseGraphLookup(const StageCall& call) {
  const Value operand = call.operand;
  expectFields(operand, "from startWith connectFromField connectToField as maxDepth depthField restrictSearchWithMatch",
               5);
  const Path next = pathOf("connectFromField", operand["connectFromField"]);
  const Path key = pathOf("connectToField", operand["connectToField"]);
  const Value depth = operand["depthField"];
  const LookingUp rules{
      .as = pathOf("as", operand["as"]),
      .variables = {call.setting.compile(operand["startWith"])},
      .identity = operand.fields().data(),
      .graph = GraphRules{operand["maxDepth"].exists() ? wholeOf("maxDepth", operand["maxDepth"], 0) : INT64_MAX,
                          depth.exists() ? pathOf("depthField", depth) : Path()}};
  const auto instantiate = [next, key](Plan& /*further*/) {
    return LookupWork{.key = std::make_shared<JoinKey>(next, key, true)};
  };
  std::vector<PathDemand> demands;
  addDemands(demands, rules.variables[0]);
  std::vector<Plan> branches(2);
  const Setting inner = call.setting.inner();
  branches[0].scan = inner.shared.collection(operand["from"]);
  if (const Value query = operand["restrictSearchWithMatch"]; query.exists()) {
    const size_t uses = inner.variableUses() - inner.shared.chance.uses();
    StageCall{query, inner, call.label, branches[0]}.addStage("$match", expectObject("restrictSearchWithMatch", query));
    if (inner.variableUses() - inner.shared.chance.uses() != uses)
      throw Error::usage("restrictSearchWithMatch cannot read the variables of a $lookup around it");
  }
  // The search itself sets the depth. This tells the optimizer where it comes from.
  branches[1].scan.name = "the documents that it reaches";
  if (depth.exists())
    branches[1].add(op::Project{Projection::ofSet(view(object({{depth.bytes(), 0}})))}, "", "their depth");
  const std::vector<PathDemand> ofTable = {{key}, {next}};
  Node& node = call.add(op::Lookup{rules, pathsOf(demands), instantiate, watchesOf(ofTable, "pipeline")}, demands);
  node.text = concat("as ", operand["as"].bytes(), ", on from ", dottedPath(next), " to ", dottedPath(key));
  node.branches = std::move(branches);
}

void parseFacet(const StageCall& call) {
  if (call.setting.inFacet) throw Error::usage("it cannot stand inside another $facet", 40600);
  if (expectObject("its operand", call.operand).size() == 0) throw Error::usage("it needs at least one pipeline");
  Setting inner = call.setting.inner();
  inner.inFacet = true;
  Node& node = call.add(op::Facet());
  node.text.clear();
  for (const auto& [name, stages] : call.operand.fields()) {
    checkPlainName(name);
    node.as<op::Facet>()->names.emplace_back(name);
    try {
      node.branches.emplace_back(parseStages(stages, inner)).scan.name = concat("the input for ", name);
    } catch (const Error&) {
      blame(printable(shortened(name)));
    }
  }
}

void parseUnionWith(const StageCall& call) {
  const Value operand = call.operand;
  if (operand.isObject()) expectFields(operand, "coll pipeline", 0);
  Setting inner = call.setting.inner();
  const Scan other = inputOf(operand.isObject() ? operand["coll"] : operand, inner);
  const Value stages = operand["pipeline"].exists() ? operand["pipeline"] : Value::arrayOf({});
  Node& node = call.add(op::Union());
  node.text.clear();
  node.branches.emplace_back(parseStages(stages, inner)).scan = other;
}

}  // namespace mapfold::pipeline
