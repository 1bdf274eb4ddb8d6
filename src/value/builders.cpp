#include "mapfold/builders.hpp"

#include <algorithm>

#include "value/values.hpp"

namespace mapfold {

OwnedValue detail::ownedObject(std::span<Field> fields, bool sorts) {
  if (sorts) std::ranges::sort(fields, {}, &Field::name);
  return Value::objectOf(fields.first(dropRepeatedNames(fields)));
}

OwnedValue detail::ownedArray(std::span<Value> elements, bool sorts) {
  if (sorts) std::sort(elements.begin(), elements.end());
  return Value::arrayOf(elements);
}

OwnedValue object(std::initializer_list<FieldArgument> fields) {
  static_assert(sizeof(FieldArgument) == sizeof(Field));
  constexpr size_t kFew = 8;
  const std::span<const Field> given(static_cast<const Field*>(fields.begin()), fields.size());
  bool mayRepeat = given.size() > kFew;
  for (size_t i = 1; i < given.size() && !mayRepeat; ++i)
    mayRepeat = std::ranges::count(given.first(i), given[i].name, &Field::name) != 0;
  if (!mayRepeat) return Value::objectOf(given);
  std::vector<Field> copy(given.begin(), given.end());
  return detail::ownedObject(copy, false);
}

OwnedValue array(std::initializer_list<ValueArgument> elements) {
  static_assert(sizeof(ValueArgument) == sizeof(Value));
  return Value::arrayOf({static_cast<const Value*>(elements.begin()), elements.size()});
}

OwnedValue ObjectBuilder::toValue() const {
  std::vector<Field> fields;
  fields.reserve(fields_.size());
  for (const auto& [name, value] : fields_) fields.emplace_back(name, value);
  return detail::ownedObject(fields, false);
}

OwnedValue ArrayBuilder::toValue() const { return elements_; }

}  // namespace mapfold
