#include "session/commands/find_projection.hpp"

#include <algorithm>
#include <functional>

#include "base/codes.hpp"
#include "query/mongo/operands.hpp"
#include "value/values.hpp"

namespace mapfold {
namespace {

using CutArray = std::function<std::span<const Value>(std::span<const Value>)>;

/// Cuts the arrays at the end of a path, or with `first` those where it first meets one.
Value cutAt(Value value, PathView path, bool first, const CutArray& cut, Arena& arena) {
  if (value.isArray() && (first || path.empty())) return Value::arrayOf(cut(value.elements()));
  if (path.empty()) return value;
  if (value.isArray()) {
    const std::span<Value> elements = arena.copyArray(value.elements());
    for (Value& element : elements) element = element.isObject() ? cutAt(element, path, first, cut, arena) : element;
    return Value::arrayOf(elements);
  }
  if (!value.isObject()) return value;
  const std::span<Field> fields = arena.copyArray(value.fields());
  for (Field& field : fields) {
    if (field.name == path[0].name.text()) field.value = cutAt(field.value, path.subspan(1), first, cut, arena);
  }
  return Value::objectOf(fields);
}

bool includes(Value rule) { return rule != 0 && rule != false; }

/// `{a: {b: 1}}` is `{"a.b": 1}`.
void flatten(Value specification, const std::string& prefix, Arena& arena, std::vector<Field>& rules) {
  for (const auto& [name, rule] : specification.fields()) {
    const std::string path = concat(prefix, name);
    const bool isNested = rule.isObject() && rule.size() != 0 && !holdsOperators(rule);
    isNested ? flatten(rule, path + '.', arena, rules) : void(rules.emplace_back(arena.copy(path), rule));
  }
}

}  // namespace

FindProjection::FindProjection(Value specification, Value query, const ExprEnvironment& environment) {
  Arena arena;
  std::vector<Field> given;
  flatten(specification, "", arena, given);
  std::vector<Field> rules;
  std::vector<std::string_view> cut;
  for (const auto& [name, rule] : given) {
    if (rule.size() == 1 && addSlice(name, rule["$slice"])) {
      cut.push_back(name);
    } else if (rule.size() == 1 && rule["$elemMatch"].exists()) {
      if (name.find('.') != std::string_view::npos)
        throw refusal(Code::BadValue, "a projection's $elemMatch is for a field at the top level");
      matches_.push_back({std::string(name), Filter(view(object({{name, rule}})))});
      cut.push_back(name);
    } else if (name.ends_with(".$")) {
      if (positional_ || !includes(rule)) throw refusal(Code::BadValue, "a projection can keep only one path with $");
      positional_.emplace(query);
      positionalPath_ = splitPath(rules.emplace_back(name.substr(0, name.size() - 2), 1).name);
    } else {
      rules.emplace_back(name, rule);
    }
  }
  const auto other = std::ranges::find_if(rules, [](const Field& each) { return each.name != "_id"; });
  keepsOnlyNamed_ =
      other != rules.end() ? includes(other->value) : !matches_.empty() || (!rules.empty() && includes(rules[0].value));
  if (keepsOnlyNamed_) {
    for (const std::string_view name : cut) rules.emplace_back(name, 1);
  }
  if (!rules.empty()) project_.emplace(Projection::ofProject(Value::objectOf(rules), environment));
}

/// False if the operand is that of the expression `$slice`.
bool FindProjection::addSlice(std::string_view path, Value operand) {
  const auto number = [](Value value) {
    return isNaN(value) ? 0 : static_cast<int64_t>(std::clamp<double>(value.asDouble(), INT32_MIN, INT32_MAX));
  };
  if (operand.isNumber()) {
    slices_.push_back({splitPath(path), std::min<int64_t>(number(operand), 0), std::abs(number(operand))});
    return true;
  }
  if (!operand.isArray() || operand.size() != 2 || !operand[0].isNumber() || !operand[1].isNumber()) return false;
  if (number(operand[1]) <= 0) throw refusal(Code::BadValue, "the limit in $slice: [SKIP, LIMIT] must be positive");
  slices_.push_back({splitPath(path), number(operand[0]), number(operand[1])});
  return true;
}

const Projection* FindProjection::asProject() const {
  return project_ && slices_.empty() && matches_.empty() && !positional_ ? &*project_ : nullptr;
}

/// The field goes if no element matches. Among named fields, it moves to the end.
Value FindProjection::withMatchedElement(Value projected, const ElementMatch& match, Arena& arena) const {
  std::vector<Field> fields(projected.fields().begin(), projected.fields().end());
  auto place = std::ranges::find(fields, match.name, &Field::name);
  if (place == fields.end()) return projected;
  const Value list = place->value;
  place = fields.erase(place);
  for (size_t i = 0; list.isArray() && i < list.size(); ++i) {
    const Field only{match.name, Value::arrayOf(list.elements().subspan(i, 1))};
    if (!match.filter.matches(Document(Value::objectOf({&only, 1})), arena)) continue;
    fields.insert(keepsOnlyNamed_ ? fields.end() : place, only);
    break;
  }
  return Value::objectOf(arena.copyArray<Field>(fields));
}

Value FindProjection::apply(Value document, Arena& arena, Value matched) const {
  Value result = document;
  if (positional_) {
    const auto index = positional_->find(matched.exists() ? matched : document, arena);
    const auto element = [&](std::span<const Value> all) {
      if (index.value_or(SIZE_MAX) >= all.size())
        throw failure(Code::BadValue, concat("the query matched no element for ", dottedPath(positionalPath_), ".$"));
      return all.subspan(*index, 1);
    };
    result = cutAt(result, positionalPath_, true, element, arena);
  }
  if (project_) result = project_->apply(Document(result), arena);
  for (const Slice& slice : slices_) {
    const auto part = [&slice](std::span<const Value> all) {
      const int64_t size = std::ssize(all);
      const int64_t start = std::clamp<int64_t>(slice.skip < 0 ? size + slice.skip : slice.skip, 0, size);
      return all.subspan(start, std::min(slice.count, size - start));
    };
    result = cutAt(result, slice.path, false, part, arena);
  }
  for (const ElementMatch& match : matches_) result = withMatchedElement(result, match, arena);
  return result;
}

}  // namespace mapfold
