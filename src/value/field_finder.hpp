#pragma once

#include <algorithm>

#include "value/path.hpp"

namespace mapfold {

/// As `PathStep::fieldOf`, for objects that are alive at one time, as those of a batch are. They mostly share their
/// names' bytes, so the field is sought only where the one in its last place has other bytes.
class FieldFinder {
 public:
  explicit FieldFinder(const PathStep& step) : step_(step) {}

  [[gnu::always_inline]] Value fieldOf(Value object) {
    const std::span<const Field> fields = object.isObject() ? heldFields(object) : std::span<const Field>();
    if (place_ >= fields.size() || fields[place_].name.data() != name_.data() ||
        fields[place_].name.size() != name_.size()) [[unlikely]] {
      const auto found =
          std::ranges::find_if(fields, [this](const Field& each) { return step_.name.equals(each.name); });
      if (found == fields.end()) return step_.fieldOf(object);  // which tells a missing field from an undeclared one
      place_ = static_cast<size_t>(found - fields.begin());
      name_ = found->name;
    }
    return fields[place_].value;
  }

 private:
  const PathStep& step_;
  size_t place_ = SIZE_MAX;
  std::string_view name_;
};

}  // namespace mapfold
