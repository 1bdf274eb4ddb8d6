#include <algorithm>
#include <array>
#include <cmath>

#include "base/text.hpp"
#include "mapfold/sum.hpp"
#include "query/arithmetic.hpp"
#include "query/operators.hpp"
#include "value/values.hpp"

/// The arithmetic operators of `$expr`.
namespace mapfold {
namespace {

Value numberOperand(Value value) {
  if (!value.isNumber()) throw wrongOperand("a number", value);
  return value;
}

/// For the functions that are computed in binary, which would silently lose a decimal's digits.
double binaryOperand(Value value) {
  if (value.type() == Type::Decimal) throw Error("a decimal is not supported here: convert it with $toDouble");
  return numberOperand(value).asDouble();
}

/// An integer result is a long if an operand is, or if it must be.
Value sized(Value result, Operands operands) {
  if (!result.isInteger()) return result;
  const bool anyLong = std::ranges::find(operands, Type::Int64, &Value::type) != operands.end();
  return anyLong ? Value::fromBits(Type::Int64, result.bits()) : Value(result.bits());
}

Value add(Operands operands, Arena& arena) {
  Value total = 0;
  for (Value term : operands) {
    if (term.isNull()) return nullptr;
    if (term.type() == Type::Date && total.isNumber()) std::swap(total, term);
    total = total.isNumber() ? calculateAsMongo(Operation::Add, total, numberOperand(term), arena)
                             : moveDate(Operation::Add, total, numberOperand(term));
  }
  return sized(total, operands);
}

Value multiply(Operands operands, Arena& arena) {
  Value product = 1;
  double inBinary = 1;  // MongoDB keeps it all along, and falls back on it when the integers overflow
  for (const Value factor : operands) {
    if (factor.isNull()) return nullptr;
    product = calculateAsMongo(Operation::Multiply, product, numberOperand(factor), arena);
    if (product.type() != Type::Decimal) inBinary *= factor.asDouble();
    if (product.type() == Type::Double) product = inBinary;
  }
  return sized(product, operands);
}

template <Operation Which>
Value binary(Operands operands, Arena& arena) {
  if (anyNull(operands)) return nullptr;
  const Value left = operands[0];
  const Value right = operands[1];
  if (Which != Operation::Subtract || left.type() != Type::Date) {
    return calculateAsMongo(Which, numberOperand(left), numberOperand(right), arena);
  }
  if (right.type() != Type::Date) return moveDate(Which, left, numberOperand(right));
  return Value::fromBits(Type::Int64, moveDate(Which, left, right.bits()).bits());
}

Value absolute(Value number, Arena& arena) {
  if (numberOperand(number).type() == Type::Double) return std::abs(number.asDouble());
  Decimal size = Decimal::of(number);
  size.negative = false;
  if (number.type() == Type::Decimal) return size.toValue(arena);
  if (number.bits() == INT64_MIN) throw Error("the least long has no opposite");
  return sized(std::abs(number.bits()), {&number, 1});
}

template <Rounding Direction>
Value toWhole(Value number, Arena& arena) {
  if (numberOperand(number).isInteger()) return number;
  if (number.type() == Type::Decimal) {
    // A decimal infinity has no whole part: IEEE 754 and MongoDB give NaN.
    return (isFinite(number) ? quantize(Decimal::of(number), 0, Direction) : Decimal::nonFinite(NAN)).toValue(arena);
  }
  return Direction == Rounding::Up ? std::ceil(number.asDouble()) : std::floor(number.asDouble());
}

template <Rounding Direction>
Value toPlaces(Operands operands, Arena& arena) {
  if (operands[0].isNull()) return nullptr;
  const Value number = numberOperand(operands[0]);
  if (anyNull(operands)) return nullptr;
  const int64_t places = operands.size() == 2 ? exactInt(operands[1]).value_or(INT64_MAX) : 0;
  if (places < -20 || places > 100) throw wrongOperand("a whole number of places from -20 to 100", operands[1]);
  if (number.isInteger() && places >= 0) return number;
  const Decimal rounded = roundToPlaces(toDecimal(number, Decimal::kDigits), static_cast<int>(places), Direction);
  if (number.type() == Type::Decimal) return rounded.toValue(arena);
  if (number.type() == Type::Double) return rounded.toDouble();
  const auto whole = rounded.toInt();
  if (!whole) throw Error(concat(describe(number), " rounds to more than a long holds"));
  return sized(*whole, operands.first(1));
}

Value squareRoot(Value number, Arena& /*arena*/) {
  if (binaryOperand(number) < 0) throw wrongOperand("a number from 0 up", number);
  return std::sqrt(number.asDouble());
}

double positiveOperand(Value number) {
  if (binaryOperand(number) <= 0) throw wrongOperand("a number above 0", number);
  return number.asDouble();
}

Value exponential(Value number, Arena& /*arena*/) { return std::exp(binaryOperand(number)); }
Value naturalLogarithm(Value number, Arena& /*arena*/) { return std::log(positiveOperand(number)); }
Value commonLogarithm(Value number, Arena& /*arena*/) { return std::log10(positiveOperand(number)); }

Value power(Operands operands, Arena& /*arena*/) {
  if (anyNull(operands)) return nullptr;
  const double base = binaryOperand(operands[0]);
  const double exponent = binaryOperand(operands[1]);
  if (base == 0 && exponent < 0) throw Error("0 has no negative power");
  if (!operands[0].isInteger() || !operands[1].isInteger()) return std::pow(base, exponent);
  int64_t count = operands[1].bits();
  if (std::abs(base) <= 1 && count != 0) count = 2 - (count & 1);
  int64_t result = 1;
  for (; count > 0; --count) {
    if (__builtin_mul_overflow(result, operands[0].bits(), &result)) break;
  }
  return count == 0 ? sized(result, operands) : std::pow(base, exponent);
}

/// A single operand that is an array stands for its elements.
Operands spread(Operands operands) {
  return operands.size() == 1 && operands[0].isArray() ? operands[0].elements() : operands;
}

Value sum(Operands operands, Arena& arena) {
  Sum exact;
  bool anyDecimal = false;
  for (const Value term : spread(operands)) {
    if (term.isNumber()) exact.add(term);
    anyDecimal = anyDecimal || term.type() == Type::Decimal;
  }
  const OwnedValue total = exact.finish();
  if (total.type() != Type::Decimal) return sized(total, spread(operands));
  return anyDecimal ? deepCopy(total, arena) : total.asDouble();
}

Value average(Operands operands, Arena& arena) {
  const auto count = std::ranges::count_if(spread(operands), &Value::isNumber);
  return count == 0 ? nullptr : calculateAsMongo(Operation::Divide, sum(operands, arena), count, arena);
}

template <int Sign>
Value extreme(Operands operands, Arena& /*arena*/) {
  Value best = nullptr;
  for (const Value value : spread(operands)) {
    if (!value.isNull() && (best.isNull() || Sign * std::clamp(compare(value, best), -1, 1) > 0)) best = value;
  }
  return best;
}

constexpr auto kOperators = std::to_array<Operator>({
    {"$add", 0, kAnyCount, add, kAnyCount},
    {"$multiply", 0, kAnyCount, multiply, kAnyCount},
    {"$subtract", 2, 2, binary<Operation::Subtract>},
    {"$divide", 2, 2, binary<Operation::Divide>},
    {"$mod", 2, 2, binary<Operation::Remainder>},
    {"$abs", 1, 1, unlessNull<absolute>},
    {"$ceil", 1, 1, unlessNull<toWhole<Rounding::Up>>},
    {"$floor", 1, 1, unlessNull<toWhole<Rounding::Down>>},
    {"$round", 1, 2, toPlaces<Rounding::HalfToEven>, 1},
    {"$trunc", 1, 2, toPlaces<Rounding::TowardZero>, 1},
    {"$sqrt", 1, 1, unlessNull<squareRoot>},
    {"$exp", 1, 1, unlessNull<exponential>},
    {"$ln", 1, 1, unlessNull<naturalLogarithm>},
    {"$log10", 1, 1, unlessNull<commonLogarithm>},
    {"$pow", 2, 2, power},
    {"$sum", 0, kAnyCount, sum},
    {"$avg", 0, kAnyCount, average},
    {"$min", 0, kAnyCount, extreme<-1>},
    {"$max", 0, kAnyCount, extreme<1>},
});

}  // namespace

std::span<const Operator> numberOperators() { return kOperators; }

}  // namespace mapfold
