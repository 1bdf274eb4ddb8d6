#include "engine/checks/demands.hpp"

#include <algorithm>

#include "query/mongo/operands.hpp"

namespace mapfold {

std::vector<Watch> watchesOf(std::span<const PathDemand> demands, const std::string& optionName,
                             Findings::Dialect dialect) {
  std::vector<Watch> watches;
  watches.reserve(demands.size());
  for (const PathDemand& demand : demands) watches.push_back({demand, optionName, dialect});
  return watches;
}

std::vector<PathDemand> demandsOf(const SortOrder& order) {
  std::vector<PathDemand> demands;
  for (const SortOrder::Part& part : order.parts()) demands.push_back({part.path});
  return demands;
}

void addDemands(std::vector<PathDemand>& demands, const Expr& expression) {
  expression.forEachPath([&](const PathUse& use) {
    const Type type = use.comparedWith.type();
    const bool anyType = use.comparedWith.isNull() || type == Type::MinKey || type == Type::MaxKey;
    demands.push_back({Path(use.path.begin(), use.path.end()), use.optional, anyType ? 0 : typeBit(type)});
  });
}

Lead madeHere(PathDemand& demand) {
  demand.optional = true;
  return Lead::Here;
}

Lead traceInto(Value expression, size_t steps, PathDemand& demand) {
  if (steps == demand.path.size()) return madeHere(demand);
  if (expression.isObject() && !isOperation(expression)) {
    const Value inner = demand.path[steps].fieldOf(expression);
    return inner.exists() ? traceInto(inner, steps + 1, demand) : Lead::Here;
  }
  const std::string_view text = expression.isString() ? expression.bytes() : "";
  const bool isRoot = text == "$$ROOT" || text == "$$CURRENT";
  if (!isRoot && (!text.starts_with('$') || text.starts_with("$$"))) return Lead::Unknown;
  Path path = isRoot ? Path() : splitPath(text.substr(1));
  const PathView rest = PathView(demand.path).subspan(steps);
  if (rest[0].isIndex()) return Lead::Unknown;
  path.insert(path.end(), rest.begin(), rest.end());
  demand.path = std::move(path);
  return Lead::Before;
}

size_t commonSteps(PathView left, PathView right) {
  return static_cast<size_t>(std::ranges::mismatch(left, right).in1 - left.begin());
}

}  // namespace mapfold
