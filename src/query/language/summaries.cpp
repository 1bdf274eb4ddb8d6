#include "query/language/summaries.hpp"

#include <algorithm>
#include <array>

#include "query/eval/states.hpp"
#include "query/language/row_selector.hpp"
#include "value/values.hpp"

namespace mapfold {
namespace {

Value gather(const Expression& self, const Scope& scope) {
  std::vector<Value> values;
  const size_t used = scope.arena.usedBytes();
  const auto keep = [&](const RowSelector::Rows& rows) {
    for (size_t row = 0; row < rows.count; ++row) {
      values.push_back(deepCopy(nullIfMissing(rows.column(0)[row]), scope.arena));
    }
    checkResultSize(values.size() * sizeof(Value) + scope.arena.usedBytes() - used);
  };
  scope.inner[self.variable].select(scope.document, std::cref(keep));
  return Value::arrayOf(scope.arena.copyArray<Value>(values));
}

Value list(const Call& /*call*/, Value values) { return values; }

Value count(const Call& /*call*/, Value values) {
  return std::ranges::count_if(values.elements(), [](Value value) {
    checkTruth(value, Policy::Strict);
    return !value.isNull() && value != false;
  });
}

template <class State>
Value summary(const Call& call, Value values) {
  return foldValues<State>(values.elements(), call.arena);
}

template <Choice Which>
Value numberOrDate(const Call& call, Value values) {
  Value before = nullptr;
  for (const Value value : values.elements()) {
    if (value.isNull()) continue;
    // Text could be numbers or times, whose order as text would be wrong.
    if (!value.isNumber() && value.type() != Type::Date) {
      refuseValue("a number or a date", value, value.isString() ? "read it with number(...) or time(...)" : "");
    }
    if (!before.isNull() && before.isNumber() != value.isNumber()) refuseValue("all numbers or all dates", value);
    before = value;
  }
  const auto nan = std::ranges::find_if(values.elements(), isNaN);
  return nan != values.elements().end() ? *nan : summary<Chosen<Policy::Strict, Which>>(call, values);
}

template <bool All>
Value holds(const Call& /*call*/, Value truths) {
  for (const Value truth : truths.elements()) {
    if (!truth.isNull() && truth.type() != Type::Bool) refuseValue("true or false", truth, "compare it, as in X > 0");
    if (isTrue(truth) != All) return !All;
  }
  return All;
}

constexpr auto kSummaryCalls = std::to_array<CallKind>({
    {"list", 1, 1, plain<list>, "All values of a path with [] in one document, as an array", "list(labels[].name)"},
    {"count", 1, 1, plain<count>, "How many of them are neither null nor false", "count(items[].qty > 1)"},
    {"sum", 1, 1, plain<summary<Total<Policy::Strict>>>, "Their sum", "sum(items[].qty * items[].price)"},
    {"avg", 1, 1, plain<summary<Mean<Policy::Strict>>>, "Their mean", "avg(scores[].score)"},
    {"min", 1, 1, plain<numberOrDate<Choice::Least>>, "The least of these numbers or dates", "min(scores[].score)"},
    {"max", 1, 1, plain<numberOrDate<Choice::Greatest>>, "The greatest of these numbers or dates",
     "max(scores[].score)"},
    {"any", 1, 1, plain<holds<false>>, "Whether one of them is true", R"(any(labels[].name == "bug"))"},
    {"all", 1, 1, plain<holds<true>>, "Whether all of them are true", "all(scores[].score >= 50)"},
});

}  // namespace

std::span<const CallKind> summaryCalls() { return kSummaryCalls; }

bool isSummary(const Syntax& syntax) {
  return syntax.kind == Syntax::Kind::Call &&
         std::ranges::find(kSummaryCalls, syntax.name, &CallKind::name) != kSummaryCalls.end();
}

Expression gathering(size_t selector) { return {.form = gather, .variable = selector}; }

Expression matching(Expression container, size_t condition) {
  const auto onRow = [](const Expression& self, const Scope& scope) {
    const Value all = self.operands[0](scope);
    const std::span<const Value> elements = all.isArray() || all.isNull() ? all.elements() : std::span(&all, 1);
    const std::span<Value> matches = scope.arena.allocateArray<Value>(elements.size());
    const auto holds = [&](Value element) {
      Document inPlace = scope.document;  // for file() and source()
      static_cast<Value&>(inPlace) = element;
      return scope.inner[self.variable].holdsFor(inPlace);
    };
    return Value::arrayOf(std::span(matches.begin(), std::ranges::copy_if(elements, matches.begin(), holds).out));
  };
  Expression expression{.form = onRow, .variable = condition};
  expression.operands.push_back(std::move(container));
  return expression;
}

}  // namespace mapfold
