#pragma once

#include "mapfold/value.hpp"

namespace mapfold {

/// The one door to what `Value` keeps from users.
struct PartialObjects {
  static Value of(std::span<const Field> fields) {
    Value value = Value::objectOf(fields);
    value.meta_ |= Value::kPartial;
    return value;
  }
  static bool is(Value value) { return value.isPartial(); }
  static std::span<const Field> held(Value object) { return object.heldFields(); }
};

/// Some fields of an object, with a missing value for each that it lacks. To ask for any other, or for all, throws.
inline Value partOfObject(std::span<const Field> fields) { return PartialObjects::of(fields); }
inline bool isPartial(Value value) { return PartialObjects::is(value); }
/// The fields that an object holds, even a partial one. Unchecked.
inline std::span<const Field> heldFields(Value object) { return PartialObjects::held(object); }

}  // namespace mapfold
