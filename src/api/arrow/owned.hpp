#pragma once

#include <utility>

#include "mapfold/detail/arrow_abi.hpp"

namespace mapfold::arrow {

/// A schema, array or stream that is released when it goes.
template <class Abi>
struct Owned : Abi {
  Owned() : Abi{} {}
  /// The source must not be released after this.
  explicit Owned(const Abi& source) : Abi(source) {}
  Owned(Owned&& other) noexcept : Abi(other.give()) {}
  Owned& operator=(Owned other) noexcept {
    std::swap<Abi>(*this, other);
    return *this;
  }
  ~Owned() {
    if (this->release != nullptr) this->release(this);
  }

  Abi give() { return std::exchange<Abi>(*this, Abi{}); }
};

}  // namespace mapfold::arrow
