#include "session/update/conditions.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "query/mongo/operands.hpp"
#include "session/fields.hpp"

namespace mapfold {
namespace {

std::span<const Value> clausesOf(Value list) { return list.isArray() ? list.elements() : std::span<const Value>(); }

/// The path and condition of a query that has no other. Missing otherwise.
Field loneCondition(Value query) {
  const bool isLone = query.isObject() && query.size() == 1 && !holdsOperators(query);
  return isLone ? query.fields()[0] : Field();
}

/// With a missing value unless the query is one equality and no more.
Field loneEquality(Value query) {
  const auto [path, condition] = loneCondition(query);
  if (!holdsOperators(condition)) return {path, condition.type() == Type::Regex ? Value() : condition};
  return {path, condition.size() == 1 ? equalValueOf(condition.fields()[0]) : Value()};
}

/// Missing if the `$or` has a choice.
Value onlyBranchOf(std::span<const Value> branches) {
  Value first;
  for (const Value branch : branches) {
    if (loneCondition(branch).value["$in"] == Value::arrayOf({})) continue;
    if (!first.exists()) {
      first = branch;
      continue;
    }
    const Field one = loneEquality(first);
    const Field other = loneEquality(branch);
    if (!one.value.exists() || !other.value.exists() || one.name != other.name || one.value != other.value) return {};
  }
  return first;
}

void addConditions(Value query, std::vector<Field>& conditions) {
  if (!query.isObject()) return;
  for (const Field& field : query.fields()) {
    if (field.name == "$and") {
      for (const Value inner : clausesOf(field.value)) addConditions(inner, conditions);
    } else if (field.name == "$or") {
      addConditions(onlyBranchOf(clausesOf(field.value)), conditions);
    } else if (!field.name.starts_with('$')) {
      conditions.push_back(field);
    }
  }
}

}  // namespace

bool holdsExpression(Value query) {
  return query.isObject() && std::ranges::any_of(query.fields(), [](const Field& field) {
           return field.name == "$expr" || (isListed(field.name, "$and $or $nor") &&
                                            std::ranges::any_of(clausesOf(field.value), holdsExpression));
         });
}

std::vector<Field> conditionsOf(Value query) {
  std::vector<Field> conditions;
  addConditions(query, conditions);
  return conditions;
}

Value equalValueOf(const Field& operation) {
  if (operation.name == "$eq") return operation.value;
  const Value first = operation.value[0];
  const auto isFirst = [&](Value each) { return each == first; };
  const bool isOne = operation.name == "$in" && first.type() != Type::Regex && !holdsOperators(first) &&
                     std::ranges::all_of(clausesOf(operation.value), isFirst);
  return isOne ? first : Value();
}

}  // namespace mapfold
