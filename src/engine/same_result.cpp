#include "engine/same_result.hpp"

#include <algorithm>
#include <cmath>

#include "base/arena.hpp"

namespace mapfold {
namespace {

Value normalised(Value value, Arena& arena) {
  if (value.isNull()) return nullptr;
  if (value.type() == Type::ObjectId || value.type() == Type::Date) return Value::date(0);
  if (value.isArray()) {
    const std::span<Value> elements = arena.copyArray(value.elements());
    for (Value& element : elements) element = normalised(element, arena);
    std::sort(elements.begin(), elements.end());
    return Value::arrayOf(elements);
  }
  if (!value.isObject()) return value;
  const std::span<Field> fields = arena.allocateArray<Field>(value.size());
  size_t count = 0;
  for (const auto& [name, inner] : value.fields()) {
    if (!inner.isNull()) fields[count++] = {name, normalised(inner, arena)};
  }
  std::ranges::sort(fields.first(count), {}, &Field::name);
  return Value::objectOf(fields.first(count));
}

bool nearlyEqual(Value first, Value second) {
  constexpr double kTolerance = 1e-12;
  if (first.isArray() && second.isArray()) return std::ranges::equal(first.elements(), second.elements(), nearlyEqual);
  if (first.isObject() && second.isObject()) {
    return std::ranges::equal(first.fields(), second.fields(), [](const Field& left, const Field& right) {
      return left.name == right.name && nearlyEqual(left.value, right.value);
    });
  }
  const bool rounded = first.isNumber() && second.isNumber() && std::max(first.type(), second.type()) == Type::Double;
  return first == second ||
         (rounded && std::abs(first.asDouble() - second.asDouble()) <= kTolerance * std::abs(first.asDouble()));
}

}  // namespace

bool saysTheSame(Value first, Value second) {
  Arena arena;
  return first == second || nearlyEqual(normalised(first, arena), normalised(second, arena));
}

}  // namespace mapfold
