#include "value/strictness.hpp"

#include <utility>

#include "base/lasting.hpp"
#include "base/parallel.hpp"

namespace mapfold {

Strictness::Scope::Scope(const Strictness& strictness) : outer_(std::exchange(threadStrictness, &strictness)) {}

Strictness::Scope::~Scope() { threadStrictness = outer_; }

const Strictness& Strictness::current() {
  static const Strictness& kOff = lasting(Strictness());
  return threadStrictness != nullptr ? *threadStrictness : kOff;
}

}  // namespace mapfold
