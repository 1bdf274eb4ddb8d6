#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <numbers>

#include "base/text.hpp"
#include "query/eval/arithmetic.hpp"
#include "query/mongo/operators.hpp"
#include "value/number/decimal_functions.hpp"
#include "value/strictness.hpp"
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

[[gnu::noinline]] Value add(Operands operands, Arena& arena) {
  Value total = 0;
  for (Value term : operands) {
    if (term.isNull()) return nullptr;
    if (term.type() == Type::Date && total.isNumber()) std::swap(total, term);
    total = total.isNumber() ? calculateAsMongo(Operation::Add, total, numberOperand(term), arena)
                             : moveDate(Operation::Add, total, numberOperand(term));
  }
  return sizedLike(total, operands);
}

[[gnu::noinline]] Value multiply(Operands operands, Arena& arena) {
  Value product = 1;
  double inBinary = 1;  // MongoDB keeps it all along, and falls back on it when the integers overflow
  for (const Value factor : operands) {
    if (factor.isNull()) return nullptr;
    product = calculateAsMongo(Operation::Multiply, product, numberOperand(factor), arena);
    if (product.type() != Type::Decimal) inBinary *= factor.asDouble();
    if (product.type() == Type::Double) product = inBinary;
  }
  return sizedLike(product, operands);
}

template <Operation Which>
[[gnu::noinline]] Value binary(Operands operands, Arena& arena) {
  if (anyNull(operands)) return nullptr;
  const Value left = operands[0];
  const Value right = operands[1];
  if (Which != Operation::Subtract || left.type() != Type::Date) {
    return calculateAsMongo(Which, numberOperand(left), numberOperand(right), arena);
  }
  if (right.type() != Type::Date) return moveDate(Which, left, numberOperand(right));
  wholeMillis(left, "a difference");
  return Value::fromBits(Type::Int64, moveDate(Which, left, wholeMillis(right, "a difference")).bits());
}

template <Operation Which, Expression::Function OfAny>
Value ofPair(const Call& call, Value left, Value right) {
  Value result;
  return calculateQuickly<Which, Policy::Mongo>(left, right, result) ? result
                                                                     : OfAny(std::array{left, right}, call.arena);
}

/// Step by step, as long as that gives the same: a long would settle the type, and an int's zero lacks a sign.
template <Operation Which, Expression::Function OfAny>
Value ofMany(Operands operands, Arena& arena) {
  if (operands.size() < 2) return OfAny(operands, arena);
  Value total = operands[0];
  for (const Value next : operands.subspan(1)) {
    const bool differs = total.type() == Type::Int64 || next.type() == Type::Int64 ||
                         (Which == Operation::Multiply && total.bits() == 0);
    if (differs || !calculateQuickly<Which, Policy::Mongo>(total, next, total)) return OfAny(operands, arena);
  }
  return total;
}

template <Operation Which, Expression::Function OfAny = binary<Which>, size_t NullStops = 0>
Expression buildOperation(CallSite& site) {
  Expression result = site.operands.size() == 2 ? plain<ofPair<Which, OfAny>, Nulls::AreValues>(site)
                                                : variadic<ofMany<Which, OfAny>>(site);
  result.nullStops = NullStops;
  return result;
}

Value absolute(Value number, Arena& arena) {
  if (numberOperand(number).type() == Type::Double) return std::abs(number.asDouble());
  if (number.type() == Type::Decimal) {
    Decimal size = Decimal::of(number);
    size.negative = false;
    return size.toValue(arena);
  }
  if (number.bits() == INT64_MIN) throw Error("the least long has no opposite");
  return sizedLike(std::abs(number.bits()), {&number, 1});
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
Value toPlaces(const Call& call, Value number, Value digits) {
  if (!number.isNull()) numberOperand(number);
  if (number.isNull() || digits.isNull()) return nullptr;
  const int64_t places = digits.isInteger() ? digits.bits() : exactInt(digits).value_or(INT64_MAX);
  if (places < -20 || places > 100) throw wrongOperand("a whole number of places from -20 to 100", digits);
  if (number.isInteger() && places >= 0) return number;
  if (number.type() == Type::Double) {
    if (const auto near = roundQuickly(number.asDouble(), places, Direction)) return *near;
  }
  const Decimal rounded = roundToPlaces(toDecimal(number, Decimal::kDigits), static_cast<int>(places), Direction);
  if (number.type() == Type::Decimal) return rounded.toValue(call.arena);
  if (number.type() == Type::Double) return rounded.toDouble();
  const auto whole = rounded.toInt();
  if (!whole) throw Error(concat(describe(number), " rounds to more than a long holds"));
  return sizedLike(*whole, {&number, 1});
}

template <Rounding Direction>
Expression buildRounding(CallSite& site) {
  site.operands.resize(2, Expression::ofConstant(0));
  Expression rounding = plain<toPlaces<Direction>, Nulls::AreValues>(site);
  rounding.nullStops = 1;
  return rounding;
}

Decimal exactDecimal(Value number) { return toDecimal(numberOperand(number), Decimal::kDigits); }

Value ofEitherKind(Value number, double (*onDouble)(double), Decimal (*onDecimal)(const Decimal&), Arena& arena) {
  if (numberOperand(number).type() == Type::Decimal) return onDecimal(Decimal::of(number)).toValue(arena);
  return onDouble(number.asDouble());
}

Value squareRoot(Value number, Arena& arena) {
  if (numberOperand(number) < 0 && !isNaN(number)) throw wrongOperand("a number from 0 up", number);
  return ofEitherKind(number, ::sqrt, squareRootOf, arena);
}

Value positiveOperand(Value number) {
  if (numberOperand(number) <= 0 && !isNaN(number)) throw wrongOperand("a number above 0", number);
  return number;
}

Value exponential(Value number, Arena& arena) { return ofEitherKind(number, ::exp, exponentialOf, arena); }

Value naturalLogarithm(Value number, Arena& arena) {
  return ofEitherKind(positiveOperand(number), ::log, naturalLogarithmOf, arena);
}

Value commonLogarithm(Value number, Arena& arena) {
  return ofEitherKind(positiveOperand(number), ::log10, commonLogarithmOf, arena);
}

Value logarithm(Operands operands, Arena& arena) {
  if (anyNull(operands)) return nullptr;
  if (numberOperand(operands[1]) == 1) throw wrongOperand("a base other than 1", operands[1]);
  const bool decimal = std::ranges::find(operands, Type::Decimal, &Value::type) != operands.end();
  const auto natural = [&](Value number) {
    return naturalLogarithm(decimal ? exactDecimal(number).toValue(arena) : number, arena);
  };
  return calculateAsMongo(Operation::Divide, natural(operands[0]), natural(operands[1]), arena);
}

/// The function takes numbers from `-Limit` to `Limit`; finite ones if that is 0, and all if it is negative.
template <double (*Apply)(double), int Limit = -1>
Value onDoubles(Value number, Arena& /*arena*/) {
  const double real = binaryOperand(number);
  if (Limit >= 0 && (std::isinf(real) || (Limit > 0 && std::abs(real) > Limit))) {
    throw wrongOperand(Limit == 0 ? "a finite number" : "a number from -1 to 1", number);
  }
  return Apply(real);
}

double toRadians(double degrees) { return degrees * (std::numbers::pi / 180); }
double toDegrees(double radians) { return radians * (180 / std::numbers::pi); }

Value angle(Operands operands, Arena& /*arena*/) {
  return anyNull(operands) ? Value(nullptr) : std::atan2(binaryOperand(operands[0]), binaryOperand(operands[1]));
}

template <class Combine, int64_t Start>
Value bitwise(Operands operands, Arena& /*arena*/) {
  int64_t bits = Start;
  for (const Value operand : operands) {
    if (operand.isNull()) return nullptr;
    if (!operand.isInteger()) throw wrongOperand("an int or a long", operand);
    bits = Combine()(bits, operand.bits());
  }
  return sizedLike(bits, operands);
}

constexpr auto kNumberOperators = std::to_array<CallKind>({
    {"$add", 0, kAnyCount, buildOperation<Operation::Add, add, kAnyCount>},
    {"$multiply", 0, kAnyCount, buildOperation<Operation::Multiply, multiply, kAnyCount>},
    {"$subtract", 2, 2, buildOperation<Operation::Subtract>},
    {"$divide", 2, 2, buildOperation<Operation::Divide>},
    {"$mod", 2, 2, buildOperation<Operation::Remainder>},
    {"$abs", 1, 1, unlessNull<absolute>},
    {"$ceil", 1, 1, unlessNull<toWhole<Rounding::Up>>},
    {"$floor", 1, 1, unlessNull<toWhole<Rounding::Down>>},
    {"$round", 1, 2, buildRounding<Rounding::HalfToEven>},
    {"$trunc", 1, 2, buildRounding<Rounding::TowardZero>},
    {"$sqrt", 1, 1, unlessNull<squareRoot>},
    {"$exp", 1, 1, unlessNull<exponential>},
    {"$ln", 1, 1, unlessNull<naturalLogarithm>},
    {"$log10", 1, 1, unlessNull<commonLogarithm>},
    {"$pow", 2, 2, variadic<powerAsMongo>},
    {"$log", 2, 2, variadic<logarithm>},
    {"$sin", 1, 1, unlessNull<onDoubles<::sin, 0>>},
    {"$cos", 1, 1, unlessNull<onDoubles<::cos, 0>>},
    {"$tan", 1, 1, unlessNull<onDoubles<::tan, 0>>},
    {"$asin", 1, 1, unlessNull<onDoubles<::asin, 1>>},
    {"$acos", 1, 1, unlessNull<onDoubles<::acos, 1>>},
    {"$atan", 1, 1, unlessNull<onDoubles<::atan>>},
    {"$sinh", 1, 1, unlessNull<onDoubles<::sinh>>},
    {"$cosh", 1, 1, unlessNull<onDoubles<::cosh>>},
    {"$tanh", 1, 1, unlessNull<onDoubles<::tanh>>},
    {"$degreesToRadians", 1, 1, unlessNull<onDoubles<toRadians>>},
    {"$radiansToDegrees", 1, 1, unlessNull<onDoubles<toDegrees>>},
    {"$atan2", 2, 2, variadic<angle>},
    {"$bitAnd", 0, kAnyCount, variadic<bitwise<std::bit_and<>, -1>>},
    {"$bitOr", 0, kAnyCount, variadic<bitwise<std::bit_or<>, 0>>},
    {"$bitXor", 0, kAnyCount, variadic<bitwise<std::bit_xor<>, 0>>},
    {"$bitNot", 1, 1, variadic<bitwise<std::bit_xor<>, -1>>},
});

}  // namespace

Value powerAsMongo(Operands operands, Arena& arena) {
  if (anyNull(operands)) return nullptr;
  const double base = numberOperand(operands[0]).asDouble();
  const double exponent = numberOperand(operands[1]).asDouble();
  if (base == 0 && exponent < 0) throw Error("0 has no negative power");
  if (operands[0].type() == Type::Decimal || operands[1].type() == Type::Decimal) {
    return powerOf(toDecimal(operands[0], kMongoDigits), toDecimal(operands[1], kMongoDigits)).toValue(arena);
  }
  if (!operands[0].isInteger() || !operands[1].isInteger()) return std::pow(base, exponent);
  int64_t count = operands[1].bits();
  if (std::abs(base) <= 1 && count != 0) count = 2 - (count & 1);
  int64_t result = 1;
  for (; count > 0; --count) {
    if (__builtin_mul_overflow(result, operands[0].bits(), &result)) break;
  }
  return count == 0 ? sizedLike(result, operands) : std::pow(base, exponent);
}

std::span<const CallKind> numberOperators() { return kNumberOperators; }

}  // namespace mapfold
