#pragma once

#include <vector>

#include "base/same_bytes.hpp"
#include "query/eval/expression.hpp"
#include "query/eval/text_checks.hpp"
#include "value/values.hpp"

/// Comparisons, and the expressions that evaluate only the operands that they need, for functors and `$expr` alike.
namespace mapfold {

enum class Relation { Equal, NotEqual, Less, AtMost, Greater, AtLeast };

template <Relation Which, class T>
bool related(const T& left, const T& right) {
  if constexpr (Which == Relation::Equal) return left == right;
  if constexpr (Which == Relation::NotEqual) return left != right;
  if constexpr (Which == Relation::Less) return left < right;
  if constexpr (Which == Relation::AtMost) return left <= right;
  if constexpr (Which == Relation::Greater) return left > right;
  return left >= right;
}

template <Relation Which>
constexpr bool kOrders = Which != Relation::Equal&& Which != Relation::NotEqual;

/// A double that is no NaN, or an int: these compare exactly as doubles.
inline bool isPlainReal(Value value, double& real) {
  real = value.type() == Type::Double ? value.asDouble() : static_cast<double>(value.bits());
  return value.type() == Type::Int32 || (value.type() == Type::Double && __builtin_isnan(real) == 0);
}

/// Decides for integers, doubles and texts with no call, and leaves other pairs to `otherwise`.
template <Relation Which, class Otherwise>
[[gnu::always_inline]] inline Value relate(Value left, Value right, Otherwise otherwise) {
  if (left.isInteger() && right.isInteger()) return related<Which>(left.bits(), right.bits());
  if (left.isString() && right.isString()) {
    return kOrders<Which> ? related<Which>(left.bytes(), right.bytes())
                          : related<Which>(sameBytes(left.bytes(), right.bytes()), true);
  }
  double first = 0;
  double second = 0;
  if (isPlainReal(left, first) && isPlainReal(right, second)) return related<Which>(first, second);
  return otherwise(left, right);
}

/// All but false, null, undefined, missing and zero.
inline bool isTruthy(Value value) {
  if (value.type() == Type::Bool) return value.bits() != 0;
  checkTruth(value, Policy::Mongo);
  return value.isNumber() ? value != 0 : !value.isNull();
}

/// "and" if `decisive` is false, and "or" if it is true. It stops at the first operand of that truth.
/// With `threeValued`, null is unknown, as in SQL. Otherwise it is false.
Expression connective(bool decisive, bool threeValued, std::vector<Expression> operands);

/// The operands are pairs of a test and a result, and then perhaps a default.
Expression choice(std::vector<Expression> operands);

}  // namespace mapfold
