#include "session/update/positional.hpp"

#include <algorithm>
#include <array>
#include <tuple>

#include "query/mongo/operands.hpp"

namespace mapfold {
namespace {

/// Negations and `$size` match no one element.
constexpr auto kOrder =
    std::to_array<std::string_view>({"$elemMatch", "$eq", "$lte", "$lt", "$gt", "$gte", "$regex", "$mod", "$exists",
                                     "$in", "$bitsAllSet", "$bitsAllClear", "$bitsAnySet", "$bitsAnyClear", "$type"});

/// A document that has nothing but this value at this path.
Value documentWith(PathView path, Value value, Arena& arena) {
  if (path.empty()) return value;
  const Field field{path[0].name.text(), documentWith(path.subspan(1), value, arena)};
  return Value::objectOf(arena.copyArray<Field>({&field, 1}));
}

/// Follows names and indexes, up to the first array that the path goes through as a whole.
Value firstList(Value value, PathView& rest) {
  for (value = walk(value, rest); value.isArray() && !rest.empty() && rest[0].isIndex(); value = walk(value, rest)) {
    const Value element = value[rest[0].index];
    const auto hasField = [&](Value each) { return each.isObject() && rest[0].fieldOf(each).exists(); };
    if (std::ranges::any_of(value.elements(), hasField)) break;
    value = element;
    rest = rest.subspan(1);
  }
  return value;
}

}  // namespace

Positional::Positional(Value query) {
  addQuery(query);
  std::ranges::stable_sort(conditions_, {}, [](const Condition& each) { return std::tie(each.rank, each.text); });
}

void Positional::addQuery(Value query) {
  for (const auto& [name, value] : conditionsOf(query)) {
    if (!holdsOperators(value)) {
      add(name, value.type() == Type::Regex ? "$regex" : "$eq", value);
    } else {
      for (const auto& [operation, operand] : value.fields()) {
        if (operation == "$all" && operand.isArray()) {
          for (const Value each : operand.elements()) addQuery(view(object({{name, each}})));
        } else if (operation == "$regex" && value["$options"].exists()) {
          add(name, operation, view(object({{operation, operand}, {"$options", value["$options"]}})));
        } else {
          const bool isEquality = operation == "$in" && equalValueOf({operation, operand}).exists();
          add(name, isEquality ? "$eq" : operation, view(object({{operation, operand}})));
        }
      }
    }
  }
}

void Positional::add(std::string_view path, std::string_view operation, Value condition) {
  const auto* known = std::ranges::find(kOrder, operation);
  if (known == kOrder.end()) return;
  conditions_.push_back({static_cast<size_t>(known - kOrder.begin()), std::string(path), splitPath(path),
                         Filter(view(object({{path, condition}})))});
}

std::optional<size_t> Positional::find(Value document, Arena& arena) const {
  for (auto condition = conditions_.rbegin(); condition != conditions_.rend(); ++condition) {
    PathView rest = condition->path;
    const Value list = firstList(document, rest);
    if (!list.isArray()) continue;
    const PathView toList = PathView(condition->path).first(condition->path.size() - rest.size());
    // An index that follows is here the name of the elements' fields.
    const bool needsField = !rest.empty() && rest[0].isIndex();
    const auto matchesWith = [&](std::span<const Value> elements) {
      return condition->filter.matches(Document(documentWith(toList, Value::arrayOf(elements), arena)), arena);
    };
    for (size_t i = 0; i < list.size(); ++i) {
      const Value element = list[i];
      if (needsField && !rest[0].fieldOf(element).exists()) continue;
      // With two, the array as a whole cannot be what equals the operand.
      if (matchesWith({&element, 1}) && matchesWith(std::array{element, element})) return i;
    }
  }
  return std::nullopt;
}

}  // namespace mapfold
