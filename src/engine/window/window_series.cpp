#include "engine/window/window_series.hpp"

#include <algorithm>
#include <array>

#include "engine/window/state_fold.hpp"
#include "mapfold/sum.hpp"
#include "query/eval/arithmetic.hpp"
#include "query/mongo/operators.hpp"
#include "value/values.hpp"

namespace mapfold {
namespace {

/// MongoDB's arithmetic, with results in one arena.
struct Calculator {
  Value plus(Value left, Value right) const { return calculateAsMongo(Operation::Add, left, right, arena); }
  Value minus(Value left, Value right) const { return calculateAsMongo(Operation::Subtract, left, right, arena); }
  Value times(Value left, Value right) const { return calculateAsMongo(Operation::Multiply, left, right, arena); }
  Value over(Value left, Value right) const { return calculateAsMongo(Operation::Divide, left, right, arena); }

  Arena& arena;
};

/// A date counts as its milliseconds.
Value numberOf(Value value, bool takesNumbers, bool takesDates) {
  if (takesDates && value.type() == Type::Date) return Value::fromBits(Type::Int64, value.bits());
  if (takesNumbers && value.isNumber()) return value;
  throw wrongOperand(!takesDates    ? "a number (a unit goes with dates)"
                     : takesNumbers ? "a number or a date"
                                    : "a date, since there is a unit",
                     value);
}

/// The sum of the trapezia between the rows of a window.
class Integral final : public StateFold {
 public:
  Integral(const WindowBounds& bounds, int64_t unit)
      : StateFold(std::make_shared<StateTypeOf<Sum>>(Sum()), bounds), unit_(unit) {}

  Value at(const Partition& rows, size_t row, Arena& arena) override {
    const auto [from, to] = windowAt(rows, row, arena);
    const Value area = deepCopy(fold(rows, row, {from, from == to ? to : to - 1}), arena);
    if (from == to) return nullptr;
    return unit_ == 0 ? area : Calculator{arena}.over(area, unit_);
  }

 private:
  /// A row's is the trapezium between it and the next.
  ValueColumn termsOf(const Partition& rows, Rows some) override {
    const auto x = [&](size_t at) { return numberOf(rows.order[at], unit_ == 0, unit_ != 0); };
    const auto y = [&](size_t at) { return numberOf(rows.inputs[at], true, false); };
    scratch_.reset();
    const Calculator math{scratch_};
    for (size_t at = some.from; at < some.to; ++at)
      terms_[at - some.from] = math.over(math.times(math.plus(y(at), y(at + 1)), math.minus(x(at + 1), x(at))), 2.0);
    return {terms_.data()};
  }

  int64_t unit_;
  std::array<Value, kFan> terms_;
  Arena scratch_;
};

/// Takes `[X, Y]`, and keeps the means and the co-moment as Welford's method does. A partition is always folded in one
/// order, so the rounding is always the same.
template <bool OfSample>
struct Covariance {
  double count = 0;
  double meanX = 0;
  double meanY = 0;
  double moment = 0;

  void add(Value pair) {
    if (pair[0].isNumber() && pair[1].isNumber()) merge({1, pair[0].asDouble(), pair[1].asDouble(), 0});
  }
  void merge(const Covariance& other) {
    if (other.count == 0) return;
    const double share = other.count / (count + other.count);
    moment += other.moment + (other.meanX - meanX) * (other.meanY - meanY) * count * share;
    meanX += (other.meanX - meanX) * share;
    meanY += (other.meanY - meanY) * share;
    count += other.count;
  }
  Value finish() const { return count > (OfSample ? 1 : 0) ? Value(moment / (count - (OfSample ? 1 : 0))) : nullptr; }
};

}  // namespace

MakeWindowFunction fillingLinearly() {
  // The last row that had a value, and the next that has one.
  return copiesOf(
      [before = size_t{0}, after = size_t{0}](const Partition& rows, size_t row, Arena& arena) mutable -> Value {
        const auto x = [&](size_t at) { return numberOf(rows.order[at], true, true); };
        if (row == 0) before = after = 0;
        if (row != 0 && x(row) == x(row - 1))
          throw Error(concat("$linearFill has ", describe(rows.order[row]), " twice in sortBy"));
        if (!rows.inputs[row].isNull()) return numberOf(rows.inputs[before = row], true, false);
        after = std::max(after, row);
        while (after < rows.size && rows.inputs[after].isNull()) ++after;
        if (rows.inputs[before].isNull() || after == rows.size) return nullptr;
        const Calculator math{arena};
        const Value slope = math.over(math.minus(numberOf(rows.inputs[after], true, false), rows.inputs[before]),
                                      math.minus(x(after), x(before)));
        return math.plus(rows.inputs[before], math.times(math.minus(x(row), x(before)), slope));
      });
}

MakeWindowFunction movingAverage(double alpha) {
  return copiesOf([alpha, mean = OwnedValue()](const Partition& rows, size_t row, Arena& arena) mutable -> Value {
    if (row == 0) mean = nullptr;
    const Calculator math{arena};
    if (const Value value = rows.inputs[row]; value.isNumber()) {
      mean = mean.isNull() ? math.times(value, 1.0) : math.plus(math.times(value, alpha), math.times(mean, 1 - alpha));
    }
    return deepCopy(mean, arena);
  });
}

MakeWindowFunction derivative(WindowBounds bounds, int64_t unit) {
  return copiesOf([bounds = std::move(bounds), unit](const Partition& rows, size_t row, Arena& arena) -> Value {
    const auto [from, to] = bounds.at(rows, row, arena);
    if (from == to) return nullptr;
    const Calculator math{arena};
    const Value run = math.minus(numberOf(rows.order[to - 1], unit == 0, unit != 0),
                                 numberOf(rows.order[from], unit == 0, unit != 0));
    const Value rise = math.minus(numberOf(rows.inputs[to - 1], true, true), numberOf(rows.inputs[from], true, true));
    if (run == 0) return nullptr;
    return unit == 0 ? math.over(rise, run) : math.times(math.over(rise, run), unit);
  });
}

MakeWindowFunction integral(WindowBounds bounds, int64_t unit) {
  return [window = std::move(bounds), unit] { return std::make_unique<Integral>(window, unit); };
}

Reduce covariance(bool ofSample) {
  Reduce reduce = ofSample ? Reduce(Covariance<true>()) : Reduce(Covariance<false>());
  changeParts(reduce).trusted = true;
  return reduce;
}

}  // namespace mapfold
