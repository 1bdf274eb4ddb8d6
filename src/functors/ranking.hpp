#pragma once

#include <vector>

#include "mapfold/accumulator.hpp"
#include "query/eval/policy.hpp"
#include "value/spelt.hpp"

namespace mapfold {

/// The accumulator of `arg_max`, `arg_min`, `top` and `bottom`. It takes `[X, BY]`, and keeps the Xs of the `count`
/// greatest (sign 1) or least (sign -1) BYs. As `min` and `max` do, it skips a null BY, and refuses mixed types and
/// text that would rank otherwise as the numbers or times that it spells.
class Ranking {
 public:
  static constexpr bool ordered = true;
  static constexpr bool relocatable = true;

  Ranking(int sign, size_t count, bool givesArray)
      : count_(count), sign_(static_cast<int8_t>(sign)), givesArray_(givesArray) {}
  /// For MongoDB's accumulators, where BY is `[KEY BYTES, FIRST VALUE]`, and that value may be in descending order.
  static Ranking ofSortKeys(int sign, size_t count, bool descending);

  void add(Value pair, const Origin& origin);
  void merge(const Ranking& other);
  OwnedValue finish() const;
  OwnedValue save() const;
  void load(Value saved);
  size_t heapBytes() const { return contentBytes_ + best_.capacity() * (1 + bestAsSpelt_.size()) * sizeof(Item); }

 private:
  struct Item {
    OwnedValue value;
    OwnedValue by;
    Position position;
  };

  /// A heap, with the worst item in front.
  using List = std::vector<Item>;

  int signOf(const List& list) const { return &list != &best_ && descending_ ? -sign_ : sign_; }
  Value textOf(Value by) const { return language_ == Policy::Mongo ? by[1] : by; }
  void offer(List& list, Value value, Value by, Position position);
  void offerAsSpelt(Value text, Position position);
  std::vector<const Item*> inOrder(const List& list) const;
  void checkSpelt(const std::vector<const Item*>& items) const;

  List best_;
  /// The best texts by what they spell, once there are any. A second list has dates such as 01/02/2024, day first.
  std::vector<List> bestAsSpelt_;
  SpeltTally tally_;
  size_t count_;
  size_t contentBytes_ = 0;
  /// A bit for the `typeRank` of each BY.
  uint32_t types_ = 0;
  Policy language_ = Policy::Strict;
  bool descending_ = false;
  int8_t sign_;
  bool givesArray_;
};

}  // namespace mapfold
