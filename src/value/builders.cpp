#include "mapfold/builders.hpp"

#include <algorithm>
#include <array>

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
  constexpr size_t kFew = 8;
  const auto copiedBy = [&](std::span<Field> room) {
    std::ranges::copy(fields, room.begin());
    return detail::ownedObject(room.first(fields.size()), false);
  };
  if (std::array<Field, kFew> few; fields.size() <= kFew) return copiedBy(few);
  std::vector<Field> many(fields.size());
  return copiedBy(many);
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
