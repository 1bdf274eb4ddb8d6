#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "query/eval/arithmetic.hpp"
#include "query/eval/states.hpp"
#include "query/mongo/operators.hpp"
#include "value/values.hpp"

/// The operators of `$expr` that sum up an array, as the accumulators of the same names do a group.
namespace mapfold {
namespace {

Value sum(Operands operands, Arena& arena) {
  const Operands terms = elementsOrOperands(operands);
  return sizedLike(foldValues<Total<Policy::Mongo>>(terms, arena), terms);
}

/// MongoDB divides the rounded sum.
Value average(Operands operands, Arena& arena) {
  const auto count = std::ranges::count_if(elementsOrOperands(operands), isTerm<Policy::Mongo>);
  return count == 0 ? nullptr : calculateAsMongo(Operation::Divide, sum(operands, arena), count, arena);
}

/// Welford's method, as in MongoDB. A sample has one degree of freedom less.
template <int Lost>
Value deviation(Operands operands, Arena& /*arena*/) {
  double count = 0;
  double mean = 0;
  double squares = 0;
  for (const Value value : elementsOrOperands(operands)) {
    if (!isTerm<Policy::Mongo>(value)) continue;
    const double distance = value.asDouble() - mean;
    count += 1;
    mean += distance / count;
    squares += distance * (value.asDouble() - mean);
  }
  return count > Lost ? Value(std::sqrt(squares / (count - Lost))) : nullptr;
}

template <int Sign>
bool precedes(Value left, Value right) {
  return Sign * std::clamp(compare(left, right), -1, 1) > 0;
}

template <Choice Which>
Value extreme(Operands operands, Arena& arena) {
  return foldValues<Chosen<Policy::Mongo, Which>>(elementsOrOperands(operands), arena);
}

size_t countOperand(Value count) {
  const auto whole = exactInt(count);
  if (!whole || *whole < 1) throw wrongOperand("a whole number from 1 up as n", count);
  return static_cast<size_t>(*whole);
}

template <int Sign>
Value extremes(Operands operands, Arena& arena) {
  const size_t most = countOperand(operands[1]);
  std::span<Value> values = arena.copyArray(arrayOperand(operands[0]));
  values = {values.begin(), std::remove_if(values.begin(), values.end(), [](Value value) { return value.isNull(); })};
  std::stable_sort(values.begin(), values.end(), precedes<Sign>);
  checkSorted(values, Sign > 0);
  return Value::arrayOf(values.first(std::min(most, values.size())));
}

template <bool FromStart>
Value some(Operands operands, Arena& /*arena*/) {
  const Operands values = arrayOperand(operands[0]);
  const size_t count = std::min(countOperand(operands[1]), values.size());
  return Value::arrayOf(FromStart ? values.first(count) : values.last(count));
}

/// Each is the value at its rank, as MongoDB's "approximate" method gives it for an array.
Value percentilesOf(Value input, Value method, Operands fractions, Arena& arena) {
  if (method != "approximate") throw wrongOperand("\"approximate\" as the method", method);
  std::vector<double> sorted;
  for (const Value value : elementsOrOperands({&input, 1})) {
    if (isTerm<Policy::Mongo>(value) && !isNaN(value)) sorted.push_back(value.asDouble());
  }
  std::ranges::sort(sorted);
  const std::span<Value> results = arena.allocateArray<Value>(fractions.size());
  std::ranges::transform(fractions, results.begin(), [&](Value fraction) {
    if (!fraction.isNumber() || fraction < 0 || fraction > 1) throw wrongOperand("numbers from 0 to 1 as p", fraction);
    const double rank = std::max(1.0, std::ceil(fraction.asDouble() * static_cast<double>(sorted.size())));
    return sorted.empty() ? Value(nullptr) : sorted[static_cast<size_t>(rank) - 1];
  });
  return Value::arrayOf(results);
}

Value percentile(Operands operands, Arena& arena) {
  if (arrayOperand(operands[2]).empty()) throw wrongOperand("numbers from 0 to 1 as p", operands[2]);
  return percentilesOf(operands[0], operands[1], operands[2].elements(), arena);
}

Value median(Operands operands, Arena& arena) {
  return percentilesOf(operands[0], operands[1], std::array{Value(0.5)}, arena)[0];
}

constexpr auto kSummaryOperators = std::to_array<CallKind>({
    {"$sum", 0, kAnyCount, variadic<sum>},
    {"$avg", 0, kAnyCount, variadic<average>},
    {"$stdDevPop", 0, kAnyCount, variadic<deviation<0>>},
    {"$stdDevSamp", 0, kAnyCount, variadic<deviation<1>>},
    {"$min", 0, kAnyCount, variadic<extreme<Choice::Least>>},
    {"$max", 0, kAnyCount, variadic<extreme<Choice::Greatest>>},
    withFields("$minN", "input n", 2, variadic<extremes<-1>>),
    withFields("$maxN", "input n", 2, variadic<extremes<1>>),
    withFields("$firstN", "input n", 2, variadic<some<true>>),
    withFields("$lastN", "input n", 2, variadic<some<false>>),
    withFields("$median", "input method", 2, variadic<median>),
    withFields("$percentile", "input method p", 3, variadic<percentile>),
});

}  // namespace

std::span<const CallKind> summaryOperators() { return kSummaryOperators; }

}  // namespace mapfold
