#pragma once

#include <algorithm>
#include <optional>

#include "functors/ranking.hpp"

namespace mapfold::pipeline {

/// `$top`, `$bottom` and the `N` family. It takes `[VALUE, RANK, N]`, where a rank is as `Ranking::ofSortKeys` takes
/// it, or null to skip the value.
class Ranked {
 public:
  static constexpr bool ordered = true;
  static constexpr bool relocatable = true;

  struct Rule {
    /// 1 for the greatest ranks, -1 for the least.
    int8_t sign;
    /// It keeps the end of the order: later values win ties, and the best comes last.
    bool fromEnd;
    bool givesArray;
    /// The first part of its sort is.
    bool descending;
  };

  explicit Ranked(Rule rule) : rule_(rule) {}

  void add(Value item, Origin origin) {
    if (rule_.fromEnd) origin.position = {~origin.position.piece, INT64_MAX - origin.position.emit};
    ranking(item[2].bits()).add(Value::arrayOf(item.elements().first(2)), origin);
  }
  void merge(const Ranked& other) {
    if (other.ranking_) ranking(other.count_).merge(*other.ranking_);
  }
  OwnedValue finish() const {
    const OwnedValue best = ranking_ ? ranking_->finish() : array({});
    if (!rule_.givesArray) return best.size() != 0 ? best[0] : nullptr;
    std::vector<Value> values(best.elements().begin(), best.elements().end());
    if (rule_.fromEnd) std::ranges::reverse(values);
    return values;
  }
  OwnedValue save() const { return ranking_ ? array({count_, ranking_->save()}) : nullptr; }
  void load(Value saved) {
    if (saved.isArray()) ranking(saved[0].asInt()).load(saved[1]);
  }
  size_t heapBytes() const { return ranking_ ? ranking_->heapBytes() : 0; }

 private:
  /// The count may depend on the group's key, so it comes with the values.
  Ranking& ranking(int64_t count) {
    return ranking_ ? *ranking_
                    : ranking_.emplace(
                          Ranking::ofSortKeys(rule_.sign, static_cast<size_t>(count_ = count), rule_.descending));
  }

  Rule rule_;
  int64_t count_ = 0;
  std::optional<Ranking> ranking_;
};

}  // namespace mapfold::pipeline
