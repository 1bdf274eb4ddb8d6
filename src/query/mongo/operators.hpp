#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "query/eval/expression.hpp"
#include "query/eval/logic.hpp"

/// The operators of `$expr` that are plain functions of their operands. expr_forms.hpp has the others.
namespace mapfold {

using Operands = std::span<const Value>;

struct Operator {
  std::string_view name;
  size_t least;
  size_t most;
  Expression::Function function;
  /// See `Expression::nullStops`.
  size_t nullStops = 0;
  /// If not empty, the operands are the fields of an object. These are their names, the `least` required ones first.
  std::string_view parameters{};
  /// The first parameter may also be given bare: `{$year: "$at"}`.
  bool takesBareOperand = false;
  /// If set, it makes the expression, and there is no `function`.
  Expression (*kernel)(std::vector<Expression> operands) = nullptr;
};

std::span<const Operator> logicOperators();
std::span<const Operator> numberOperators();
std::span<const Operator> textOperators();
std::span<const Operator> arrayOperators();
std::span<const Operator> objectOperators();
std::span<const Operator> summaryOperators();
std::span<const Operator> dateOperators();
std::span<const Operator> typeOperators();

/// An unknown name is a usage error.
const Operator& findOperator(std::string_view name);

/// An optional parameter that was not given. That differs from one whose value is missing, which mostly gives null.
inline Value omitted() { return Value::fromBits(Type::Missing, 1); }
inline bool isOmitted(Value value) { return !value.exists() && value.bits() == 1; }
/// Omitted parameters do not count.
bool anyNull(Operands operands);

/// A single operand that is an array stands for its elements.
inline Operands elementsOrOperands(Operands operands) {
  return operands.size() == 1 && operands[0].isArray() ? operands[0].elements() : operands;
}
/// An integer result is a long if an operand is, or if it must be.
Value sizedLike(Value result, Operands operands);

/// A value that mapfold cannot convert, but MongoDB might. `onError` must not hide that.
class Unsupported : public Error {
 public:
  using Error::Error;
};

/// The result of `convert()`, or `onError` if it throws and that is not omitted.
template <class Convert>
Value orOnError(Value onError, Convert convert) {
  try {
    return convert();
  } catch (const Unsupported&) {
    throw;
  } catch (const Error&) {
    if (isOmitted(onError)) throw;
    return onError;
  }
}

/// Throws if a result of that many bytes would be larger than a document may be.
void checkResultSize(size_t bytes);

/// "expected WANTED, found ..."
Error wrongOperand(std::string_view wanted, Value found);
// These throw `wrongOperand`.
std::string_view textOperand(Value value);
std::span<const Value> arrayOperand(Value value);
/// A whole number of 32 bits, from `least` up.
int64_t intOperand(Value value, int32_t least = INT32_MIN);

/// The type with that name or BSON number. None for a type that no value here has, such as "symbol".
/// Anything else is a usage error.
std::optional<Type> namedType(Value nameOrNumber);

/// As `$toString` writes it. Missing for a type that has no such text.
Value scalarAsText(Value value, Arena& arena);
/// The fields as an array of `{k, v}`.
Value objectToArray(Value object, Arena& arena);

/// "2024-01-31T12:00:00.000Z". Throws outside the years 0 to 9999.
std::string_view dateAsText(int64_t millis, Arena& arena);
/// Throws unless the text is ISO 8601.
Value dateFromText(std::string_view text);

/// `list` has spaces between its names.
bool isListed(std::string_view name, std::string_view list);
/// "; did you mean NAME?" with a name of the list, or nothing.
std::string suggestion(std::string_view name, std::string_view list);

}  // namespace mapfold
