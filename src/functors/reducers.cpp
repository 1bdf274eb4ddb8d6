#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "functors/builtins.hpp"
#include "functors/extreme.hpp"
#include "functors/parts.hpp"
#include "functors/rank_reducer.hpp"
#include "functors/ranking.hpp"
#include "query/eval/states.hpp"
#include "value/number/rational.hpp"
#include "value/values.hpp"

namespace mapfold {
namespace {

template <bool ValuesOnly>
struct Count {
  int64_t count = 0;

  void add(Value value) {
    if (ValuesOnly) checkTruth(value, Policy::Strict);
    // A boolean's bits are 0 or 1, so its truth needs no branch.
    count += !ValuesOnly ? 1 : value.type() == Type::Bool ? value.bits() : value.isNull() ? 0 : 1;
  }
  void merge(const Count& other) { count += other.count; }
  Value finish() const { return count; }
  Value save() const { return count; }
  void load(Value saved) { count = saved.asInt(); }
  static OwnedValue resume(Value stored, Value fresh) { return Sum::resume(stored, fresh); }
};

/// Interpolates exactly, and rounds once.
struct Percentile {
  mpq_class fraction;

  OwnedValue operator()(size_t count, const RankReducer::AtRank& atRank) const {
    if (count == 0) return nullptr;
    const mpq_class rank = fraction * (count - 1);
    const size_t below = mpz_class(rank).get_ui();
    const auto [low, high] = atRank(below);
    if (rank == below || low == high) return low;
    if (!isFinite(low) || !isFinite(high)) return Sum::resume(low, high);
    const mpq_class between = toRational(low) + (toRational(high) - toRational(low)) * (rank - below);
    if (low.type() == Type::Decimal || high.type() == Type::Decimal) {
      return roundToDecimal(between, Decimal::of(low.type() == Type::Decimal ? low : high).exponent).toValue();
    }
    if (low.isInteger() && high.isInteger() && between.get_den() == 1) return integerValue(between.get_num());
    return roundToDouble(between);
  }
};

bool isPresent(Value value) { return !value.isNull(); }

OwnedValue asArray(Value /*key*/, const Values& values) { return OwnedValue::borrowing(values.asArray()); }

std::vector<Value> concatenated(Value stored, Value fresh) {
  std::vector<Value> all(stored.elements().begin(), stored.elements().end());
  all.insert(all.end(), fresh.elements().begin(), fresh.elements().end());
  return all;
}

OwnedValue united(Value stored, Value fresh) {
  std::vector<Value> all = concatenated(stored, fresh);
  std::ranges::sort(all,
                    [](Value left, Value right) { return left == right ? speltBefore(left, right) : left < right; });
  all.erase(std::unique(all.begin(), all.end()), all.end());
  return all;
}

Reduce named(const char* name, Reduce reduce) {
  reduce.text = name;
  changeParts(reduce).trusted = true;
  return reduce;
}

}  // namespace

namespace reducers {

Reduce count() {
  Reduce reduce = named("count", Count<false>());
  changeParts(reduce).countsEmits = true;
  return reduce;
}

Reduce countValues() { return named("count", Count<true>()); }

Reduce sum() { return named("sum", Total<Policy::Strict>()); }
Reduce min() { return named("min", Extreme(-1)); }
Reduce max() { return named("max", Extreme(1)); }
Reduce avg() { return named("avg", MeanOrShare()); }
Reduce stddev() { return named("stddev", Deviation<Policy::Strict, false>()); }
Reduce first() { return named("first", Chosen<Policy::Strict, Choice::First>()); }
Reduce last() { return named("last", Chosen<Policy::Strict, Choice::Last>()); }
Reduce median() { return named("median", percentile(50)); }
Reduce push() { return named("push", {asArray, {.accept = isPresent, .resume = concatenated}}); }
Reduce set() { return named("set", {asArray, {.order = ValueOrder::Distinct, .accept = isPresent, .resume = united}}); }

Reduce percentile(double percent) {
  if (!(percent >= 0 && percent <= 100)) throw Error::usage("percentile takes a number from 0 to 100");
  // 99.9 means what it says, not the double nearest to it.
  const mpq_class fraction = toRational(*Decimal::parse(Value(percent).toString())) / 100;
  return named("percentile",
               RankReducer::of(Percentile{fraction}, {.order = ValueOrder::Any, .accept = isTerm<Policy::Strict>}));
}

Reduce argMin() { return named("arg_min", Ranking(-1, 1, false)); }
Reduce argMax() { return named("arg_max", Ranking(1, 1, false)); }
Reduce top(size_t count) { return named("top", Ranking(1, count, true)); }
Reduce bottom(size_t count) { return named("bottom", Ranking(-1, count, true)); }

Reduce countDistinct() {
  const auto size = [](size_t count, const RankReducer::AtRank& /*atRank*/) { return count; };
  Reduce reduce = named("count_distinct", RankReducer::of(size, {.order = ValueOrder::Distinct, .accept = isPresent}));
  changeParts(reduce).countsDistinct = true;
  return reduce;
}

}  // namespace reducers

void addBuiltinReducers(Registry& registry) {
  const auto add = [&](const Reduce& reduce, const char* summary, const char* example = "") {
    registry.addReduce({reduce.text, summary, example}, reduce);
  };
  add(reducers::count(), "How many times the key was emitted; of an argument, its values but null and false",
      "count(status >= 500)");
  add(reducers::sum(), "The exact sum, rounded once", "sum(price * qty)");
  add(reducers::min(), "The least value, of any one type");
  add(reducers::max(), "The greatest value, of any one type");
  add(reducers::avg(), "The mean, or the share of a condition that is true", "avg(status >= 500)");
  add(reducers::stddev(), "The standard deviation of the population");
  add(reducers::median(), "The middle value, exactly");
  registry.addReduce({"percentile", "The value at that percent, between ranks if need be", "percentile(95, secs)"},
                     [](const Arguments& arguments) {
                       arguments.expect(1, 2);
                       return reducers::percentile(arguments.percent(0)).of(arguments.select(1));
                     });
  add(reducers::first(), "The first value in input order");
  add(reducers::last(), "The last value in input order");
  add(reducers::push(), "All values in input order");
  add(reducers::set(), "The distinct values in BSON order");
  add(reducers::countDistinct(), "How many distinct values there are, exactly");

  const auto addBest = [&](const Reduce& reduce, const char* summary) {
    registry.addReduce({reduce.text, summary, reduce.text + "(path, secs)"}, [reduce](const Arguments& arguments) {
      arguments.expect(2, 2);
      return reduce.of(arguments.select());
    });
  };
  addBest(reducers::argMin(), "The first argument where the second is least");
  addBest(reducers::argMax(), "The first argument where the second is greatest");
  const auto addRanked = [&](const std::string& name, Reduce (*make)(size_t), const char* summary) {
    registry.addReduce({name, summary, name + "(3, path, secs)"}, [name, make](const Arguments& arguments) {
      arguments.expect(3, 3);
      const int64_t count = exactInt(view(arguments.constant(0))).value_or(0);
      if (count < 1)
        throw Error::usage(concat(name, " needs a whole number from 1 up, as in ", name, "(3, path, secs)"));
      return make(static_cast<size_t>(count)).of(arguments.select(1));
    });
  };
  addRanked("top", reducers::top, "N values, where the last argument is greatest");
  addRanked("bottom", reducers::bottom, "N values, where the last argument is least");
  registry.addReduce({"pivot", "An object with a reducer's result for each name", "pivot(method, avg(secs))"},
                     [](const Arguments& arguments) {
                       arguments.expect(2, 2);
                       return arguments.reduce(1).pivoted(arguments.select(0, 1));
                     });
}

}  // namespace mapfold
