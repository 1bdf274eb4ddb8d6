#pragma once

#include <cstddef>

#include "mapfold/value.hpp"

namespace mapfold {

/// One value for each row of a batch, at equal distances. With a stride of zero, all rows have the same one.
struct ValueColumn {
  const Value* first = nullptr;
  size_t stride = 1;

  const Value& operator[](size_t row) const { return first[row * stride]; }
};

}  // namespace mapfold
