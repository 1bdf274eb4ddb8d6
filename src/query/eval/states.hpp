#pragma once

#include <span>

#include "mapfold/accumulator.hpp"
#include "mapfold/sum.hpp"
#include "query/eval/logic.hpp"
#include "query/eval/policy.hpp"
#include "query/eval/spelt_extreme.hpp"
#include "value/kept_value.hpp"
#include "value/values.hpp"

/// The accumulators behind reducers, `$group`, windows, and the calls and operators that sum up an array.
namespace mapfold {

/// Whether a value counts in a sum, a mean or a deviation.
template <Policy Rules>
bool isTerm(Value value) {
  if (value.isNumber()) return true;
  if (value.isNull()) return false;
  if (Rules == Policy::Strict) throw notANumber(value);
  checkSkippedTerm(value);
  return false;
}

/// `sum`. A `Sum` is strict by itself.
template <Policy Rules>
struct Total : Sum {};

/// `$sum`, whose type is the widest of its terms', or a double where a long overflows.
template <>
struct Total<Policy::Mongo> {
  static constexpr bool relocatable = true;
  Sum sum;
  Type widest = Type::Int32;

  void add(Value value) {
    if (value.type() != Type::Int32) {
      if (!isTerm<Policy::Mongo>(value)) return;
      if (value.type() > widest && !value.isPlainLong()) widest = value.type();
    }
    sum.add(value);
  }
  void merge(const Total& other) {
    sum.merge(other.sum);
    widest = std::max(widest, other.widest);
  }
  OwnedValue finish() const {
    OwnedValue total = sum.finish();
    if (total.type() == Type::Decimal && widest != Type::Decimal) total = sum.dividedBy(1);
    if (total.isInteger() && widest == Type::Int64) total = Value::fromBits(Type::Int64, total.bits());
    return total;
  }
  OwnedValue save() const { return array({sum.save(), static_cast<int>(widest)}); }
  void load(Value saved) {
    sum.load(saved[0]);
    widest = static_cast<Type>(saved[1].asInt());
  }
  size_t heapBytes() const { return sum.heapBytes(); }
};

template <Policy Rules>
struct Mean {
  static constexpr bool relocatable = true;
  Sum sum;
  uint64_t count = 0;

  void add(Value value) {
    if (!isTerm<Rules>(value)) return;
    sum.add(value);
    ++count;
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

/// The reducer `avg`, which also gives the share of conditions that are true.
struct MeanOrShare {
  static constexpr bool relocatable = true;
  Sum sum;
  uint64_t count : 63 = 0;
  uint64_t ofTruths : 1 = 0;

  void add(Value value) {
    const bool isTruth = value.type() == Type::Bool;
    if (!isTruth && !isTerm<Policy::Strict>(value)) return;
    sum.add(isTruth ? Value(static_cast<int>(value.bits())) : value);
    addCount(1, isTruth);
  }
  void addCount(uint64_t more, bool areTruths) {
    if (areTruths != (ofTruths != 0) && more != 0) [[unlikely]] {
      if (count != 0) throw Error("some values are numbers and some true or false: read all with number(...)");
      ofTruths = areTruths ? 1 : 0;
    }
    count += more;
  }
  void merge(const MeanOrShare& other) {
    sum.merge(other.sum);
    addCount(other.count, other.ofTruths != 0);
  }
  OwnedValue finish() const { return sum.dividedBy(count); }
  OwnedValue save() const { return array({sum.save(), uint64_t{count}, ofTruths != 0}); }
  void load(Value saved) {
    sum.load(saved[0]);
    addCount(static_cast<uint64_t>(saved[1].asInt()), isTrue(saved[2]));
  }
  size_t heapBytes() const { return sum.heapBytes(); }
};

/// MongoDB's is a double even of decimals.
template <Policy Rules, bool OfSample>
struct Deviation {
  static constexpr bool relocatable = true;
  Mean<Rules> mean;
  Sum squares;

  void add(Value value) {
    if (!isTerm<Rules>(value)) return;
    if (Rules == Policy::Mongo && value.type() == Type::Decimal) value = value.asDouble();
    mean.add(value);
    squares.addSquareOf(value);
  }
  void merge(const Deviation& other) {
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

/// One of the values: by its position, or in BSON order, where the first of equal ones wins. Null is passed over, but
/// by `$first` and `$last`.
template <Policy Rules, Choice Which>
struct Chosen {
  static constexpr bool ordered = true;
  static constexpr bool relocatable = true;
  static constexpr bool kByPosition = Which == Choice::First || Which == Choice::Last;
  static constexpr int kSign = Which == Choice::Greatest ? 1 : -1;
  struct Unchecked {};
  std::conditional_t<kByPosition, KeptValue, OwnedValue> kept;
  Position position;
  [[no_unique_address]] std::conditional_t<kByPosition, Unchecked, SpeltExtreme> spelt;

  bool isBeatenAt(const Position& at) const { return !kept.exists() || (at > position) == (Which == Choice::Last); }
  [[gnu::always_inline]] bool isBeatenBy(Value value, const Position& at) const {
    if (value.isNull() && (Rules == Policy::Strict || !kByPosition)) return false;
    if constexpr (kByPosition) {
      return isBeatenAt(at);
    } else {
      if (!kept.exists()) return true;
      constexpr Relation kWorse = Which == Choice::Greatest ? Relation::Less : Relation::Greater;
      if (isTrue(relate<kWorse>(value, kept, [](Value /*left*/, Value /*right*/) { return false; }))) return false;
      const int order = compare(value, kept);
      return order != 0 ? !related<kWorse>(order, 0) : at < position;
    }
  }
  [[gnu::always_inline]] void offer(Value value, const Position& at) {
    if (!isBeatenBy(value, at)) return;
    kept = nullIfMissing(value);
    position = at;
  }
  void add(Value value, const Origin& origin) {
    if constexpr (!kByPosition) {
      if (value.isString() || kept.isString()) spelt.add(value, kept, kSign);
    }
    offer(value, origin.position);
  }
  void merge(const Chosen& other) {
    if constexpr (kByPosition) {
      if (other.kept.exists() && isBeatenAt(other.position)) *this = other;
    } else {
      spelt.merge(other.spelt, kSign);
      if (kept.isString() != other.kept.isString()) spelt.rank(kept.isString() ? other.kept : kept, kSign);
      if (other.kept.exists()) offer(other.kept, other.position);
    }
  }
  OwnedValue finish() const {
    if constexpr (kByPosition) {
      return kept.exists() ? kept.get() : nullptr;
    } else {
      spelt.check(kept, kSign, Rules);
      return OwnedValue::borrowing(nullIfMissing(kept));
    }
  }
  OwnedValue save() const {
    if (!kept.exists()) return nullptr;
    const auto piece = static_cast<int64_t>(position.piece);
    if constexpr (kByPosition) {
      return array({kept.get(), piece, position.emit});
    } else {
      return array({kept, piece, position.emit, spelt.save()});
    }
  }
  void load(Value saved) {
    if (!saved.isArray()) return;
    offer(saved[0], {static_cast<uint64_t>(saved[1].asInt()), static_cast<uint64_t>(saved[2].asInt())});
    if constexpr (!kByPosition) spelt.load(saved[3]);
  }
  size_t heapBytes() const {
    if constexpr (!kByPosition) return kept.heapBytes() + spelt.heapBytes();
    return kept.heapBytes();
  }
  static Value resume(Value stored, Value fresh) requires(Rules == Policy::Strict && kByPosition) {
    return (Which == Choice::Last ? fresh.isNull() : !stored.isNull()) ? stored : fresh;
  }
};

/// What an accumulator makes of these values. It lies in the arena.
template <class State>
Value foldValues(std::span<const Value> values, Arena& arena) {
  State state;
  for (size_t i = 0; i < values.size(); ++i) {
    if constexpr (requires { State::ordered; }) {
      state.add(values[i], {.position = {0, i}});
    } else {
      state.add(values[i]);
    }
  }
  return deepCopy(view(state.finish()), arena);
}

}  // namespace mapfold
