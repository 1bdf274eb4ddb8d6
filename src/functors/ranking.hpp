#pragma once

#include <vector>

#include "mapfold/accumulator.hpp"

namespace mapfold {

/// The accumulator of `arg_max`, `arg_min`, `top` and `bottom`. It takes `[X, BY]`, and keeps the Xs of the `count`
/// greatest (sign 1) or least (sign -1) BYs. As `min` and `max` do, it skips a null BY, and refuses mixed types and
/// text that would rank otherwise as the numbers or times that it spells.
class Ranking {
 public:
  static constexpr bool ordered = true;

  Ranking(int sign, size_t count, bool givesArray)
      : count_(count), sign_(static_cast<int8_t>(sign)), givesArray_(givesArray) {}

  void add(Value pair, const Origin& origin);
  void merge(const Ranking& other);
  OwnedValue finish() const;
  OwnedValue save() const;
  void load(Value saved);
  size_t heapBytes() const { return contentBytes_ + (best_.capacity() + bestAsSpelt_.capacity()) * sizeof(Item); }

 private:
  struct Item {
    OwnedValue value;
    OwnedValue by;
    Position position;
  };

  bool beats(Value by, Position position, const Item& other) const;
  /// Both lists are heaps, with the worst item in front.
  void offer(std::vector<Item>& list, Value value, Value by, Position position);
  std::vector<const Item*> inOrder(const std::vector<Item>& list) const;

  std::vector<Item> best_;
  std::vector<Item> bestAsSpelt_;
  size_t count_;
  size_t contentBytes_ = 0;
  /// A bit for the `typeRank` of each BY, and of what each text spells.
  uint32_t types_ = 0;
  uint32_t speltTypes_ = 0;
  int8_t sign_;
  bool givesArray_;
};

}  // namespace mapfold
