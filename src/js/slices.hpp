#pragma once

#include <functional>
#include <span>
#include <string_view>

#include "mapfold/reduce.hpp"

/// Reducing the values of a key that do not fit into JavaScript's heap at once.
namespace mapfold::js {

/// About what a value takes as an element of a JavaScript array, and on its way there.
size_t heapBytesOf(Value value);

/// Reduces slices of at most `sliceBytes`, in order, and then their results. It tests on these very values that
/// reducing partial results gives the same answer, and throws `cannotSlice` if not.
OwnedValue reduceInSlices(const Values& values, size_t sliceBytes,
                          const std::function<OwnedValue(std::span<const Value>)>& reduce);

Error cannotSlice(size_t count, std::string_view reason);

}  // namespace mapfold::js
