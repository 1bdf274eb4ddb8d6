#pragma once

#include <utility>

namespace mapfold {

/// For a static variable: it is never destroyed, since a host's thread may still run jobs while the process exits.
template <class T>
T& lasting(T value) {
  return *new T(std::move(value));
}

}  // namespace mapfold
