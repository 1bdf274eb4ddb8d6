#pragma once

#include <optional>
#include <string>

#include "pipeline/setting.hpp"
#include "query/eval/path_demand.hpp"
#include "query/mongo/sort_order.hpp"

namespace mapfold::pipeline {

/// An accumulator with its operand, such as `{$sum: "$n"}`: a reducer, and what each document gives it.
class Accumulation {
 public:
  /// An unknown name or a malformed operand is a usage error.
  Accumulation(std::string_view name, Value operand, const Setting& setting);

  const Reduce& reduce() const { return reduce_; }
  /// Its `n` depends on the group's key.
  bool needsKeys() const { return count_ && !count_->constant(); }
  /// The reducer's values, at the numbers of their rows. So are `keys`, which only `needsKeys` reads.
  ValueColumn evaluate(const Batch& batch, ValueColumn keys, Arena& arena) const;

  void addDemands(std::vector<PathDemand>& demands) const;
  /// The expression whose values, or some of them, are the result. Missing if there is none.
  Value passesOn() const { return passesOn_; }

 private:
  enum class RankBy { Nothing, Position, Value, Sort };

  Value parse(std::string_view name, Value operand, const Setting& setting);
  Value parseRanked(std::string_view name, Value operand, const Setting& setting);
  Value rankOf(Value document, Value value, Buffer& bytes, Arena& arena) const;

  Path root_;
  Reduce reduce_;
  RankBy rankBy_ = RankBy::Nothing;
  SortOrder sortBy_{Value()};
  std::optional<Expr> count_;
  Value passesOn_;
  /// Its input is a path, of which it takes only numbers.
  bool takesNumbers_ = false;
  Expr input_;
};

}  // namespace mapfold::pipeline
