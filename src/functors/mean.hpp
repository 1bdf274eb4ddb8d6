#pragma once

#include <cstdint>

#include "mapfold/sum.hpp"
#include "value/values.hpp"

namespace mapfold {

struct Mean {
  Sum sum;
  uint64_t count = 0;

  void add(Value value) {
    sum.add(value);
    count += value.isNull() ? 0 : 1;
  }
  void merge(const Mean& other) {
    sum.merge(other.sum);
    count += other.count;
  }
  OwnedValue finish() const { return sum.dividedBy(count); }
  OwnedValue save() const { return array({sum.save(), count}); }
  void load(Value saved) {
    sum.load(saved[0]);
    count = static_cast<uint64_t>(saved[1].asInt());
  }
  size_t heapBytes() const { return sum.heapBytes(); }
};

}  // namespace mapfold
