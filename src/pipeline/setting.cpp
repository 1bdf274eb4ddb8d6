#include "pipeline/setting.hpp"

#include <algorithm>

#include "query/mongo/operands.hpp"

namespace mapfold::pipeline {

std::pair<std::string, std::string> collectionName(Value name) {
  if (!name.isObject()) return {"", std::string(textOf("a collection's name", name))};
  expectFields(name, "coll db", 1);
  return {std::string(name["db"].exists() ? textOf("db", name["db"]) : ""), std::string(textOf("coll", name["coll"]))};
}

OwnedValue constantOf(std::string_view what, Value source, const Setting& setting) {
  const ExprEnvironment around = setting.environment();
  const auto findVariable = [&](std::string_view name) {
    std::shared_ptr<const Value> value = around.findVariable(name);
    if (value != nullptr && !value->exists()) throw wrongValue(what, "constant", source);
    return value;
  };
  const Expr expression(source, {.findVariable = findVariable, .now = around.now});
  if (expression.paths() != PathSet()) throw wrongValue(what, "constant", source);
  Arena arena;
  return expression.evaluate(Document(Value::objectOf({})), arena);
}

const Scan& Shared::collection(Value name) {
  std::string records;
  OwnedValue plain = name;
  if (name["records"].exists()) {
    expectFields(name, "coll records db", 2);
    records = textOf("records", name["records"]);
    plain = name["db"].exists() ? object({{"coll", name["coll"]}, {"db", name["db"]}}) : OwnedValue(name["coll"]);
  }
  const auto [database, collection] = collectionName(plain);
  const auto key = std::tuple(database, collection, records);
  if (const auto known = collections.find(key); known != collections.end()) return known->second;
  CollectionData data = terms.read(database, collection);
  if (!records.empty()) data.read.records = records;
  return collections.emplace(key, data.scan(runtime)).first->second;
}

Setting Setting::inner() const {
  constexpr int kDeepest = 20;  // as in MongoDB
  Setting deeper = *this;
  deeper.lacksInput = false;
  if (++deeper.depth > kDeepest) throw Error::usage(concat("pipelines nest ", kDeepest, " deep at most"));
  return deeper;
}

Setting Setting::with(Value let) const {
  Setting inner = *this;
  if (let.exists()) expectObject("let", let);
  for (const Field& field : let.fields()) {
    // The evaluator knows the rule for names.
    compile(view(object({{"$let", object({{"vars", object({{field.name, 0}})}, {"in", 0}})}})));
    inner.variables.emplace_back(std::make_shared<Variable>())->name = field.name;
  }
  return inner;
}

ExprEnvironment Setting::environment() const {
  const auto findVariable = [this](std::string_view name) -> std::shared_ptr<const Value> {
    const auto found = std::find_if(variables.rbegin(), variables.rend(),
                                    [&](const auto& variable) { return variable->name == name; });
    if (found == variables.rend()) return nullptr;
    if (!(*found)->constant) ++(*found)->uses;
    return {*found, &(*found)->value};
  };
  const auto compileAs = [&scripts = shared.scripts](std::string_view role, std::string_view body) -> ExprFunction {
    return [&scripts, function = scripts.add(role, body)](std::span<const Value> arguments, Arena& arena) {
      return deepCopy(view(Scripts::Hold(scripts).call(function, arguments)), arena);
    };
  };
  ExprEnvironment made{.findVariable = findVariable,
                       .compileFunction = [compileAs](std::string_view body) { return compileAs("$function", body); },
                       .makeDraws = [this](const void* site) { return shared.chance.drawsOf(site); },
                       .now = [this] { return shared.readsClock = true, Value(view(shared.runtime.start)); },
                       .root = root};
  if (!shared.terms.scopeOfWhere) return made;
  made.compileWhere = [this, compileAs](std::string_view body) {
    if (!shared.scripts.scope.exists()) shared.scripts.scope = shared.terms.scopeOfWhere();
    return compileAs("$where", body);
  };
  return made;
}

size_t Setting::variableUses() const {
  size_t uses = shared.chance.uses();
  for (const auto& variable : variables) uses += variable->uses;
  return uses;
}

}  // namespace mapfold::pipeline
