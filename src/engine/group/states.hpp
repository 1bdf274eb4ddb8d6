#pragma once

#include <vector>

#include "base/bytes.hpp"
#include "functors/parts.hpp"

namespace mapfold {

/// New states of one accumulator, side by side and outside of any shuffle.
class States {
 public:
  explicit States(const StateType& type, size_t count = 1)
      : type_(type), words_(roundUpTo8(type.size()) / 8), room_(count * words_) {
    for (size_t i = 0; i < count; ++i) type.construct((*this)[i]);
  }
  States(States&&) = default;
  ~States() {
    for (size_t i = 0; i < size(); ++i) type_.destroy((*this)[i]);
  }

  size_t size() const { return room_.size() / words_; }
  void* operator[](size_t index) { return room_.data() + index * words_; }

 private:
  const StateType& type_;
  size_t words_;
  std::vector<uint64_t> room_;
};

}  // namespace mapfold
