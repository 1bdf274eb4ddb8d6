#include <algorithm>
#include <array>

#include "base/codes.hpp"
#include "base/text.hpp"
#include "query/eval/logic.hpp"
#include "query/eval/policy.hpp"
#include "query/language/calls.hpp"
#include "query/mongo/operators.hpp"
#include "value/firm_error.hpp"

/// Comparisons, conditions and choices, as calls and as operators.
namespace mapfold {
namespace {

bool comparable(Value left, Value right) { return typeRank(left.type()) == typeRank(right.type()); }

[[noreturn]] void refuseComparison(Value left, Value right) {
  const auto either = [&](auto test) { return test(left) || test(right); };
  const bool text = either([](Value value) { return value.isString(); });
  const bool number = either([](Value value) { return value.isNumber(); });
  const bool date = either([](Value value) { return value.type() == Type::Date; });
  const char* remedy =
      either([](Value value) { return value.isArray(); }) ? "step through the elements with [] after the path"
      : text && number ? "read the text with number(...), or with try(number(...)) if some is no number"
      : text && date   ? "read the text with time(...)"
      : number && date ? "read the number with epoch(N, UNIT), or the date's year with year(...)"
      : text           ? "convert the other with text(...)"
                       : "test type(...) first";
  throw typeError(concat("cannot compare ", describe(left), " with ", describe(right), ": ", remedy));
}

/// Objects are equal with their fields in any order.
bool equalInAnyOrder(Value left, Value right) {
  if (left.isArray() && right.isArray()) return std::ranges::equal(left.elements(), right.elements(), equalInAnyOrder);
  if (!left.isObject() || !right.isObject()) return left == right;
  if (left.size() != right.size()) return false;
  if (std::ranges::equal(left.fields(), right.fields(), {}, &Field::name, &Field::name)) {
    return std::ranges::equal(left.fields(), right.fields(), equalInAnyOrder, &Field::value, &Field::value);
  }
  const auto byName = [](Value object) {
    std::vector<Field> fields(object.fields().begin(), object.fields().end());
    std::ranges::sort(fields, {}, &Field::name);
    return fields;
  };
  return std::ranges::equal(byName(left), byName(right), [](const Field& first, const Field& second) {
    return first.name == second.name && equalInAnyOrder(first.value, second.value);
  });
}

template <Relation Which, Policy Rules>
[[gnu::noinline]] Value compareOthers(Value left, Value right) {
  if (Rules == Policy::Mongo) {
    checkUnlikeTypes(left, right);
    return related<Which>(compare(left, right), 0);
  }
  if (left.isNull() || right.isNull())
    return kOrders<Which> ? Value(nullptr) : related<Which>(left.isNull(), right.isNull());
  if (!comparable(left, right)) refuseComparison(left, right);
  if (!kOrders<Which>) return related<Which>(equalInAnyOrder(left, right), true);
  return !isNaN(left) && !isNaN(right) && related<Which>(compare(left, right), 0);
}

/// Of the relation or of its opposite, which is the same to a check.
template <Relation Which>
constexpr unsigned kAccepted = Which == Relation::Less || Which == Relation::AtLeast ? kLess : kGreater;

/// The detail of a comparison that has a constant text on one side.
struct ComparedText {
  TextBound bound;
  bool isLeft;
};

template <Relation Which, Policy Rules>
Value comparison(const Call& call, Value left, Value right) {
  if (kOrders<Which> && left.isString() && right.isString()) {
    const auto* constant = static_cast<const ComparedText*>(call.detail);
    const bool isClear = constant != nullptr && constant->bound.clears((constant->isLeft ? right : left).bytes());
    if (!isClear) checkComparison(left, right, kAccepted<Which>, Rules);
  }
  return relate<Which>(left, right, compareOthers<Which, Rules>);
}

/// `type(x) == "number"` would quietly never hold.
void checkTypeNames(const CallSite& site) {
  const size_t side = site.operands[1].isConstant() ? 1 : 0;
  const Syntax& other = site.syntax->children[1 - side];
  if (other.kind != Syntax::Kind::Call || other.name != "type" || !site.operands[side].isConstant()) return;
  const Value names = site.operands[side].constant;
  for (const Value name : names.isArray() ? names.elements() : std::span(&names, 1)) {
    if (name == "number") site.refuse(R"(for any number, write type(X) in ["int", "long", "double", "decimal"])");
    if (name.isString() && name != "missing") namedType(name);
  }
}

template <Relation Which, Policy Rules = Policy::Strict>
Expression buildComparison(CallSite& site) {
  if (Rules == Policy::Strict) checkTypeNames(site);
  Expression compared = plain<comparison<Which, Rules>, Nulls::AreValues>(site);
  for (size_t side = 0; kOrders<Which> && side < 2; ++side) {
    const Expression& operand = compared.operands[side];
    if (!operand.isConstant() || !operand.constant.isString()) continue;
    compared.detail =
        std::make_shared<const ComparedText>(ComparedText{TextBound(operand.constant.bytes()), side == 0});
  }
  return compared;
}

Value threeWay(const Call& call, Value left, Value right) {
  if (isTrue(comparison<Relation::Less, Policy::Mongo>(call, left, right))) return -1;
  return isTrue(comparison<Relation::Greater, Policy::Mongo>(call, left, right)) ? 1 : 0;
}

Value isAmong(const Call& /*call*/, Value wanted, Value list) {
  if (list.isNull()) return nullptr;
  if (!list.isArray()) {
    refuseValue("an array", list,
                list.isString()
                    ? "write contains(TEXT, PART) to look in text, or X[] == V where X is one value or several"
                    : "write a list as [A, B]");
  }
  const std::span<const Value> elements = list.elements();
  if (wanted.isNull()) return std::ranges::any_of(elements, &Value::isNull) ? Value(true) : nullptr;
  Value other;
  bool compared = false;
  for (const Value element : elements) {
    if (!comparable(wanted, element)) {
      if (!element.isNull()) other = element;
    } else if (isTrue(relate<Relation::Equal>(wanted, element, equalInAnyOrder))) {
      return true;
    } else {
      compared = true;
    }
  }
  if (!compared && other.exists()) refuseComparison(wanted, other);
  return false;
}

/// A long list that is constant is sorted, and only the neighbours of the value's place in it are compared.
Value isAmongSorted(const Call& call, Value wanted, Value list) {
  const std::span<const Value> all = list.elements();
  if (wanted.isNull()) return isAmong(call, wanted, list);
  const auto place = std::lower_bound(all.begin(), all.end(), wanted);
  return isAmong(call, wanted,
                 Value::arrayOf({place - (place == all.begin() ? 0 : 1), place + (place == all.end() ? 0 : 1)}));
}

Expression buildIn(CallSite& site) {
  constexpr size_t kLongList = 16;
  checkTypeNames(site);
  const Value list = site.operands[1].constant;
  const auto mayHaveFields = [](Value value) { return value.isObject() || value.isArray(); };
  if (!list.isArray() || list.size() < kLongList || std::ranges::any_of(list.elements(), mayHaveFields))
    return plain<isAmong, Nulls::AreValues>(site);
  site.operands[1] = sortedConstant(list);
  return plain<isAmongSorted, Nulls::AreValues>(site);
}

Value expectTruth(const Call& /*call*/, Value value) {
  if (value.type() == Type::Bool) return value;
  refuseValue("true or false", value, "compare it, as in X != null or X > 0");
}

/// Makes a condition of every `step`th operand before `end`.
void expectConditions(CallSite& site, size_t end, size_t step = 1) {
  for (size_t i = 0; i < end; i += step) {
    site.operands[i] = asCondition(site.syntax->children[i], std::move(site.operands[i]));
  }
}

template <bool Decisive>
Expression buildConnective(CallSite& site) {
  expectConditions(site, site.operands.size());
  return connective(Decisive, true, std::move(site.operands));
}

/// `$and` and `$or`, where a constant that decides keeps all other operands from being evaluated.
template <bool Decisive>
Expression buildTwoValued(CallSite& site) {
  const auto decides = [](const Expression& each) { return each.isConstant() && isTruthy(each.constant) == Decisive; };
  if (std::ranges::any_of(site.operands, decides)) return Expression::ofConstant(Decisive);
  return connective(Decisive, false, std::move(site.operands));
}

Value isFalsy(const Call& /*call*/, Value value) { return !isTruthy(value); }

Expression buildChoice(CallSite& site) { return choice(std::move(site.operands)); }

Value negation(const Call& call, Value truth) { return !isTrue(expectTruth(call, truth)); }

Expression buildIf(CallSite& site) {
  if (site.operands.size() % 2 == 0) site.operands.push_back(Expression::ofConstant(nullptr));
  expectConditions(site, site.operands.size() - 1, 2);
  return buildChoice(site);
}

Expression buildCoalesce(CallSite& site) { return Expression::ofFirstNotNull(std::move(site.operands)); }

Value valueOrNull(const Expression& self, const Scope& scope) {
  try {
    return self.operands[0](scope);
  } catch (const FirmError&) {
    throw;
  } catch (const Error& error) {
    if (error.kind() == Error::Kind::Cancelled) throw;
    return nullptr;
  }
}

void valuesOrNull(const Expression& self, const ScopeTable& table, Batch::Rows rows, ResultColumn results) {
  try {
    self.operands[0].fill(table, rows, results);
  } catch (const Error&) {
    Expression::rowByRow(self, table, rows, results);
  }
}

Expression buildTry(CallSite& site) {
  return {.form = valueOrNull, .batchForm = valuesOrNull, .operands = std::move(site.operands)};
}

template <Relation Which>
Value extreme(Operands values, Arena& arena) {
  if (std::ranges::any_of(values, &Value::isNull)) return nullptr;
  Value best = values[0];
  for (const Value value : values) {
    if (isTrue(comparison<Which, Policy::Strict>({nullptr, arena}, value, best)) || isNaN(value)) best = value;
  }
  return best;
}

constexpr auto kLogicCalls = std::to_array<CallKind>({
    {"==", 2, 2, buildComparison<Relation::Equal>},
    {"!=", 2, 2, buildComparison<Relation::NotEqual>},
    {"<", 2, 2, buildComparison<Relation::Less>},
    {"<=", 2, 2, buildComparison<Relation::AtMost>},
    {">", 2, 2, buildComparison<Relation::Greater>},
    {">=", 2, 2, buildComparison<Relation::AtLeast>},
    {"in", 2, 2, buildIn},
    {"&&", 2, kAnyCount, buildConnective<false>},
    {"||", 2, kAnyCount, buildConnective<true>},
    {"!", 1, 1, plain<negation>},
    {"if", 2, kAnyCount, buildIf, "The value after the first true condition, or else the last",
     R"(if(secs > 2, "slow", "fast"))"},
    {"coalesce", 1, kAnyCount, buildCoalesce, "The first value that is not null; its paths are optional",
     "coalesce(nick, name)"},
    {"try", 1, 1, buildTry, "The value, or null where it is an error", "try(number(price))"},
    {"least", 2, kAnyCount, variadic<extreme<Relation::Less>>, "The least of some values", "least(qty, 10)"},
    {"greatest", 2, kAnyCount, variadic<extreme<Relation::Greater>>, "The greatest of some values",
     "greatest(delay, 0)"},
    {"$eq", 2, 2, buildComparison<Relation::Equal, Policy::Mongo>},
    {"$ne", 2, 2, buildComparison<Relation::NotEqual, Policy::Mongo>},
    {"$lt", 2, 2, buildComparison<Relation::Less, Policy::Mongo>},
    {"$lte", 2, 2, buildComparison<Relation::AtMost, Policy::Mongo>},
    {"$gt", 2, 2, buildComparison<Relation::Greater, Policy::Mongo>},
    {"$gte", 2, 2, buildComparison<Relation::AtLeast, Policy::Mongo>},
    {"$cmp", 2, 2, plain<threeWay, Nulls::AreValues>},
    {"$and", 0, kAnyCount, buildTwoValued<false>},
    {"$or", 0, kAnyCount, buildTwoValued<true>},
    {"$not", 1, 1, plain<isFalsy, Nulls::AreValues>},
    withFields("$cond", "if then else", 3, buildChoice, true),
    {"$ifNull", 2, kAnyCount, buildCoalesce},
});

}  // namespace

std::span<const CallKind> logicCalls() { return kLogicCalls; }

Expression asCondition(const Syntax& syntax, Expression expression) {
  if (syntax.kind == Syntax::Kind::Call && isListed(syntax.name, "== != < <= > >= in && || ! matches contains")) {
    return expression;
  }
  std::vector<Expression> operands;
  operands.push_back(std::move(expression));
  Expression check = kernel<expectTruth>(std::move(operands));
  check.label = printable(shortened(syntax.text));
  return check;
}

}  // namespace mapfold
