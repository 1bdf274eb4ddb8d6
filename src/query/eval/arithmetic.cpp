#include "query/eval/arithmetic.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <optional>

#include "base/text.hpp"
#include "value/number/rational.hpp"
#include "value/values.hpp"

namespace mapfold {
namespace {

void refuseZeroDivisor(Operation operation, Value right, const char* remedy) {
  if ((operation == Operation::Divide || operation == Operation::Remainder) && right == 0) {
    throw Error(concat("division by zero: ", remedy));
  }
}

/// None if the result is no 64-bit integer.
std::optional<int64_t> onIntegers(Operation operation, int64_t left, int64_t right) {
  int64_t result = 0;
  switch (operation) {
    case Operation::Add:
      return __builtin_add_overflow(left, right, &result) ? std::nullopt : std::optional(result);
    case Operation::Subtract:
      return __builtin_sub_overflow(left, right, &result) ? std::nullopt : std::optional(result);
    case Operation::Multiply:
      return __builtin_mul_overflow(left, right, &result) ? std::nullopt : std::optional(result);
    case Operation::Divide:
      if (right == -1) return onIntegers(Operation::Subtract, 0, left);
      return left % right == 0 ? std::optional(left / right) : std::nullopt;
    case Operation::Remainder:
      break;
  }
  return right == -1 ? 0 : left % right;
}

double remainderOf(double left, double right) { return std::fmod(left, right); }

mpq_class remainderOf(const mpq_class& left, const mpq_class& right) {
  return left - right * mpz_class(mpq_class(left / right));
}

template <class Number>
Number onReals(Operation operation, const Number& left, const Number& right) {
  switch (operation) {
    case Operation::Add:
      return left + right;
    case Operation::Subtract:
      return left - right;
    case Operation::Multiply:
      return left * right;
    case Operation::Divide:
      return left / right;
    case Operation::Remainder:
      break;
  }
  return remainderOf(left, right);
}

/// A double that behaves as the decimal does beside an infinity, and gives a zero result its sign.
double standIn(const Decimal& number) {
  if (number.kind != Decimal::Kind::Finite) return number.toDouble();
  return std::copysign(number.coefficient == 0 ? 0.0 : 1.0, number.negative ? -1.0 : 1.0);
}

Decimal onDecimals(Operation operation, const Decimal& left, const Decimal& right) {
  const double outline = onReals(operation, standIn(left), standIn(right));
  if (!std::isfinite(outline)) return Decimal::nonFinite(outline);
  if (right.kind == Decimal::Kind::Infinite) {
    if (operation == Operation::Remainder) return left;
    return {.negative = std::signbit(outline), .exponent = Decimal::kMinExponent};
  }
  const int exponent = operation == Operation::Multiply ? left.exponent + right.exponent
                       : operation == Operation::Divide ? left.exponent - right.exponent
                                                        : std::min(left.exponent, right.exponent);
  Decimal result = roundToDecimal(onReals(operation, toRational(left), toRational(right)), exponent);
  if (result.kind == Decimal::Kind::Finite && result.coefficient == 0) result.negative = std::signbit(outline);
  return result;
}

bool fitsDouble(Value number) { return number.isInteger() && std::abs(number.asDouble()) < 0x1p53; }

Value onLargeIntegers(Operation operation, Value left, Value right, Arena& arena) {
  const mpq_class result = onReals(operation, toRational(left), toRational(right));
  if (result.get_den() != 1) return roundToDouble(result);
  if (abs(result.get_num()) >= toBigInteger(powerOfTen(Decimal::kDigits))) {
    throw Error("the result has more than 34 digits, the limit of exact integers: multiply by 1.0 first for a double");
  }
  return deepCopy(view(integerValue(result.get_num())), arena);
}

bool roundsUp(Rounding rounding, bool negative, Uint128 kept, Uint128 rest, Uint128 unit) {
  switch (rounding) {
    case Rounding::HalfToEven:
      return 2 * rest > unit || (2 * rest == unit && kept % 2 != 0);
    case Rounding::HalfAway:
      return 2 * rest >= unit;
    case Rounding::TowardZero:
      return false;
    default:
      return rest != 0 && negative == (rounding == Rounding::Down);
  }
}

}  // namespace

bool isExactInteger(Value number) {
  return number.isInteger() || (number.type() == Type::Decimal && Decimal::of(number).isLargeInteger());
}

Decimal toDecimal(Value number, int digits) {
  if (number.type() != Type::Double) return Decimal::of(number);
  const double real = number.asDouble();
  if (real == 0) return {.negative = std::signbit(real)};
  std::array<char, 64> text{};
  const char* end = digits == kShortestDigits
                        ? std::to_chars(text.begin(), text.end(), real, std::chars_format::scientific).ptr
                        : std::to_chars(text.begin(), text.end(), real, std::chars_format::scientific, digits - 1).ptr;
  return Decimal::parse({text.data(), end}).value_or(Decimal::nonFinite(real));
}

Value calculateExactly(Operation operation, Value left, Value right, Arena& arena) {
  refuseZeroDivisor(operation, right, "write if(B != 0, A / B) to get null there");
  if (left.isInteger() && right.isInteger()) {
    if (const auto result = onIntegers(operation, left.bits(), right.bits())) return *result;
  }
  const bool quickQuotient = operation == Operation::Divide && fitsDouble(left) && fitsDouble(right);
  if (!quickQuotient && isExactInteger(left) && isExactInteger(right)) {
    return onLargeIntegers(operation, left, right, arena);
  }
  const auto isFraction = [](Value number) { return number.type() == Type::Decimal && !isExactInteger(number); };
  if (isFraction(left) || isFraction(right)) {
    return onDecimals(operation, toDecimal(left, kShortestDigits), toDecimal(right, kShortestDigits)).toValue(arena);
  }
  return onReals(operation, left.asDouble(), right.asDouble());
}

Value calculateAsMongo(Operation operation, Value left, Value right, Arena& arena) {
  refuseZeroDivisor(operation, right, "test the divisor with $cond");
  const Type widest = std::max(left.type(), right.type());
  if (widest == Type::Decimal) {
    return onDecimals(operation, toDecimal(left, kMongoDigits), toDecimal(right, kMongoDigits)).toValue(arena);
  }
  if (widest != Type::Double && operation != Operation::Divide) {
    if (const auto result = onIntegers(operation, left.bits(), right.bits())) {
      return widest == Type::Int64 ? Value::fromBits(Type::Int64, *result) : Value(*result);
    }
  }
  return onReals(operation, left.asDouble(), right.asDouble());
}

Decimal quantize(const Decimal& number, int exponent, Rounding rounding) {
  if (number.kind != Decimal::Kind::Finite) return number;
  Decimal result{.negative = number.negative, .exponent = exponent};
  if (number.coefficient == 0) return result;
  if (exponent <= number.exponent) {
    if (number.digitCount() + number.exponent - exponent > Decimal::kDigits) return {.kind = Decimal::Kind::NaN};
    result.coefficient = number.coefficient * powerOfTen(number.exponent - exponent);
    return result;
  }
  const Uint128 unit = powerOfTen(std::min(exponent - number.exponent, Decimal::kDigits + 1));
  result.coefficient = number.coefficient / unit;
  if (roundsUp(rounding, number.negative, result.coefficient, number.coefficient % unit, unit)) ++result.coefficient;
  return result;
}

Decimal roundToPlaces(const Decimal& number, int places, Rounding rounding) {
  const int finest = number.coefficient == 0 ? INT32_MIN : number.exponent + number.digitCount() - Decimal::kDigits;
  return quantize(number, std::max(-places, finest), rounding);
}

Value multipleBelow(Value number, Value width, Arena& arena) {
  const Decimal step = toDecimal(width, kShortestDigits);
  const mpq_class quotient = toRational(toDecimal(number, kShortestDigits)) / toRational(step);
  mpz_class index;
  mpz_fdiv_q(index.get_mpz_t(), quotient.get_num_mpz_t(), quotient.get_den_mpz_t());
  const mpq_class edge = index * toRational(step);
  if (edge.get_den() == 1 && edge.get_num().fits_slong_p()) return edge.get_num().get_si();
  if (number.type() == Type::Double || width.type() == Type::Double) return roundToDouble(edge);
  return roundToDecimal(edge, step.exponent).toValue(arena);
}

std::optional<int64_t> truncateToInt(Value number) {
  if (number.type() == Type::Decimal) return quantize(Decimal::of(number), 0, Rounding::TowardZero).toInt();
  return exactInt(number.type() == Type::Double ? std::trunc(number.asDouble()) : number);
}

Value moveDate(Operation addOrSubtract, Value date, Value millis) {
  const auto whole = millis.type() == Type::Decimal  ? quantize(Decimal::of(millis), 0, Rounding::HalfToEven).toInt()
                     : millis.type() == Type::Double ? exactInt(std::round(millis.asDouble()))
                                                     : exactInt(millis);
  const auto moved = whole ? onIntegers(addOrSubtract, date.bits(), *whole) : std::nullopt;
  if (!moved) throw Error(concat("a date cannot be moved by ", describe(millis)));
  return Value::date(*moved, date.dateNanos());
}

}  // namespace mapfold
