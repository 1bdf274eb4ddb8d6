#pragma once

#include <type_traits>
#include <utility>

namespace mapfold::js {

/// Gives a variable a value until the end of the scope.
template <class T>
class Restore {
 public:
  Restore(T& variable, std::type_identity_t<T> value) : variable_(variable), before_(std::exchange(variable, value)) {}
  Restore(const Restore&) = delete;
  ~Restore() { variable_ = before_; }

 private:
  T& variable_;
  T before_;
};

}  // namespace mapfold::js
