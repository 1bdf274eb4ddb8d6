#pragma once

#include <algorithm>
#include <array>
#include <optional>

#include "functors/mean.hpp"
#include "functors/ranking.hpp"
#include "mapfold/sum.hpp"
#include "value/values.hpp"

/// MongoDB's accumulators. They pass over values of a type that they cannot use, where the built-ins refuse them.
namespace mapfold::pipeline {

/// `$sum`: an int grows into a long, and a long into a double.
struct Total {
  Sum sum;
  /// A bit for each `Type` of a term.
  uint32_t types = 0;

  void add(Value value) {
    if (!value.isNumber()) return;
    sum.add(value);
    types |= 1U << static_cast<int>(value.isPlainLong() ? Type::Int32 : value.type());
  }
  void merge(const Total& other) {
    sum.merge(other.sum);
    types |= other.types;
  }
  bool saw(Type type) const { return (types >> static_cast<int>(type) & 1) != 0; }
  OwnedValue finish() const {
    OwnedValue total = sum.finish();
    if (total.type() == Type::Decimal && !saw(Type::Decimal)) return sum.dividedBy(1);
    if (total.isInteger() && saw(Type::Int64)) return Value::fromBits(Type::Int64, total.bits());
    return total;
  }
  OwnedValue save() const { return array({sum.save(), types}); }
  void load(Value saved) {
    sum.load(saved[0]);
    types = static_cast<uint32_t>(saved[1].asInt());
  }
  size_t heapBytes() const { return sum.heapBytes(); }
};

/// `$avg`
struct Average : Mean {
  void add(Value value) {
    if (value.isNumber()) Mean::add(value);
  }
};

/// `$stdDevPop` and `$stdDevSamp`, which are doubles even of decimals.
template <bool OfSample>
struct Spread {
  Average mean;
  Sum squares;

  void add(Value value) {
    if (!value.isNumber()) return;
    if (value.type() == Type::Decimal) value = value.asDouble();
    mean.add(value);
    squares.addSquareOf(value);
  }
  void merge(const Spread& other) {
    mean.merge(other.mean);
    squares.merge(other.squares);
  }
  OwnedValue finish() const { return mean.sum.standardDeviation(squares, mean.count, OfSample); }
  OwnedValue save() const { return array({mean.save(), squares.save()}); }
  void load(Value saved) {
    mean.load(saved[0]);
    squares.load(saved[1]);
  }
  size_t heapBytes() const { return mean.heapBytes() + squares.heapBytes(); }
};

enum class Choice { First, Last, Least, Greatest };

/// `$first`, `$last`, `$min` and `$max`. The last two skip null, and of equal values keep the first.
template <Choice Which>
struct Chosen {
  static constexpr bool ordered = true;
  OwnedValue kept;
  Position position;

  [[gnu::always_inline]] bool isBeatenBy(Value value, const Position& at) const {
    if constexpr (Which == Choice::First || Which == Choice::Last) {
      return !kept.exists() || (at > position) == (Which == Choice::Last);
    } else {
      constexpr bool kGreatest = Which == Choice::Greatest;
      if (value.type() == kept.type() && value.isInteger() && value.bits() != kept.bits()) {
        return (value.bits() > kept.bits()) == kGreatest;
      }
      if (value.isNull() || !kept.exists()) return !value.isNull();
      const int order = compare(value, kept);
      return order != 0 ? (order > 0) == kGreatest : at < position;
    }
  }
  void offer(Value value, const Position& at) {
    if (!isBeatenBy(value, at)) return;
    kept = value.exists() ? value : nullptr;
    position = at;
  }
  void add(Value value, const Origin& origin) { offer(value, origin.position); }
  void merge(const Chosen& other) {
    if (other.kept.exists()) offer(other.kept, other.position);
  }
  OwnedValue finish() const { return OwnedValue::borrowing(kept.exists() ? view(kept) : nullptr); }
  OwnedValue save() const {
    return kept.exists() ? array({kept, static_cast<int64_t>(position.piece), position.emit}) : nullptr;
  }
  void load(Value saved) {
    if (saved.isArray())
      offer(saved[0], {static_cast<uint64_t>(saved[1].asInt()), static_cast<uint64_t>(saved[2].asInt())});
  }
  size_t heapBytes() const { return kept.heapBytes(); }
};

/// `$top`, `$bottom` and the `N` family. It takes `[VALUE, RANK, N]`, where a rank is key bytes as `Type::Code`, or
/// null to skip the value.
class Ranked {
 public:
  static constexpr bool ordered = true;

  struct Rule {
    /// 1 for the greatest ranks, -1 for the least.
    int8_t sign;
    /// It keeps the end of the order: later values win ties, and the best comes last.
    bool fromEnd;
    bool givesArray;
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
    return ranking_ ? *ranking_ : ranking_.emplace(rule_.sign, static_cast<size_t>(count_ = count), true);
  }

  Rule rule_;
  int64_t count_ = 0;
  std::optional<Ranking> ranking_;
};

}  // namespace mapfold::pipeline
