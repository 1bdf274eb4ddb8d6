#pragma once

#include <functional>
#include <span>
#include <string_view>

#include "mapfold/reduce.hpp"

/// Reducing the values of a key that do not fit into JavaScript's heap at once.
namespace mapfold::js {

size_t heapBytesOfCell(Value value);

/// About what a value takes as an element of a JavaScript array.
inline size_t heapBytesOf(Value value) {
  constexpr size_t kSlot = 8;
  const bool inSlot =
      value.type() == Type::Int32 || value.type() == Type::Double || value.type() == Type::Bool || value.isNull();
  return inSlot ? kSlot : kSlot + heapBytesOfCell(value);
}

/// Reduces slices of at most `sliceBytes` in order, each with the result so far as its first value. A reducer that goes
/// through its values from left to right then does the very operations that it would do on all at once, so even floats
/// round alike. It tests on these values that the reducer is of that kind, to the bit, and throws `cannotSlice` if not.
OwnedValue reduceInSlices(const Values& values, size_t sliceBytes,
                          const std::function<OwnedValue(std::span<const Value>)>& reduce);

Error cannotSlice(size_t count, std::string_view reason);

}  // namespace mapfold::js
