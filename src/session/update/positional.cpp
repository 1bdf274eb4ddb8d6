#include "session/update/positional.hpp"

#include <algorithm>
#include <array>
#include <tuple>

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

}  // namespace

bool holdsOperators(Value value) {
  return value.isObject() && value.size() != 0 && value.fields()[0].name.starts_with('$') &&
         !(value["$ref"].exists() && value["$id"].exists());
}

Positional::Positional(Value query) {
  addQuery(query);
  std::ranges::stable_sort(conditions_, {}, [](const Condition& each) { return std::tie(each.rank, each.text); });
}

void Positional::addQuery(Value query) {
  for (const auto& [name, value] : query.fields()) {
    if ((name == "$and" || (name == "$or" && value.size() == 1)) && value.isArray()) {
      for (const Value inner : value.elements()) addQuery(inner.isObject() ? inner : Value());
    } else if (name.starts_with('$')) {
      continue;
    } else if (!holdsOperators(value)) {
      add(name, value.type() == Type::Regex ? "$regex" : "$eq", value);
    } else {
      for (const auto& [operation, operand] : value.fields()) {
        if (operation == "$all" && operand.isArray()) {
          for (const Value each : operand.elements()) addQuery(view(object({{name, each}})));
        } else if (operation == "$regex" && value["$options"].exists()) {
          add(name, operation, view(object({{operation, operand}, {"$options", value["$options"]}})));
        } else {
          const bool isEquality = operation == "$in" && operand.size() == 1;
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
    const Value list = walk(document, rest);
    if (!list.isArray() || (!rest.empty() && rest[0].isIndex())) continue;
    const PathView toList = PathView(condition->path).first(condition->path.size() - rest.size());
    const auto matchesWith = [&](std::span<const Value> elements) {
      return condition->filter.matches(Document(documentWith(toList, Value::arrayOf(elements), arena)), arena);
    };
    for (size_t i = 0; i < list.size(); ++i) {
      const Value element = list[i];
      // With two, the array as a whole cannot be what equals the operand.
      if (matchesWith({&element, 1}) && matchesWith(std::array{element, element})) return i;
    }
  }
  return std::nullopt;
}

}  // namespace mapfold
