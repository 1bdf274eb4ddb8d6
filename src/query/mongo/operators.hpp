#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <string_view>

#include "query/eval/call_table.hpp"
#include "query/eval/logic.hpp"
#include "value/firm_error.hpp"

/// What MongoDB's operators share.
namespace mapfold {

/// Omitted parameters do not count.
inline bool anyNull(Operands operands) {
  return std::ranges::any_of(operands, [](Value value) { return value.isNull() && !isOmitted(value); });
}

/// A single operand that is an array stands for its elements.
inline Operands elementsOrOperands(Operands operands) {
  return operands.size() == 1 && operands[0].isArray() ? operands[0].elements() : operands;
}
/// An integer result is a long if an operand is, or if it must be.
inline Value sizedLike(Value result, Operands operands) {
  if (!result.isInteger()) return result;
  const bool anyLong = std::ranges::find(operands, Type::Int64, &Value::type) != operands.end();
  return anyLong ? Value::fromBits(Type::Int64, result.bits()) : Value(result.bits());
}

/// The result of `convert()`, or `onError` if it throws and that is not omitted.
template <class Convert>
Value orOnError(Value onError, Convert convert) {
  try {
    return convert();
  } catch (const FirmError&) {
    throw;
  } catch (const Error&) {
    if (isOmitted(onError)) throw;
    return onError;
  }
}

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
/// `$mergeObjects`
Value mergeObjects(Operands operands, Arena& arena);
/// `$pow`
Value powerAsMongo(Operands operands, Arena& arena);

/// "2024-01-31T12:00:00.000Z". Throws outside the years 0 to 9999.
std::string_view dateAsText(int64_t millis, Arena& arena);
/// Throws unless the text is a time with one meaning, in a form that MongoDB reads.
Value dateFromText(std::string_view text);

}  // namespace mapfold
