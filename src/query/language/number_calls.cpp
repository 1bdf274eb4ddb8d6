#include <algorithm>
#include <array>
#include <cmath>

#include "base/text.hpp"
#include "query/eval/arithmetic.hpp"
#include "query/language/calls.hpp"
#include "query/mongo/operators.hpp"
#include "value/json/json_tokens.hpp"
#include "value/limits.hpp"
#include "value/number/numeral.hpp"
#include "value/strictness.hpp"
#include "value/time/date_text.hpp"
#include "value/time/dates.hpp"
#include "value/time/times.hpp"
#include "value/values.hpp"

/// Arithmetic and numbers in expressions.
namespace mapfold {
namespace {

/// Up to here, doubles hold every integer.
constexpr double kExactLimit = 0x1p53;

[[noreturn]] void refuseNumber(Value value) {
  refuseValue("a number", value,
              value.isString()             ? "read it with number(...), or join texts with concat(...)"
              : value.type() == Type::Bool ? "number(...) makes it 1 or 0"
                                           : "");
}

Value numberOf(Value value) {
  if (!value.isNumber()) refuseNumber(value);
  return value;
}

/// A written time as a date. Digits alone are not taken for one here, since "20240131" could be a number.
Value dateOrSelf(Value value, const TimeZone& zone) {
  const bool mayBeTime = value.isString() && !std::ranges::all_of(value.bytes(), isDigit);
  const auto millis = mayBeTime ? parseTime(value.bytes(), zone) : std::nullopt;
  return millis ? Value::date(*millis, nanosPastMillisecond(value.bytes())) : value;
}

[[gnu::noinline]] Value combine(const Call& call, Operation operation, Value left, Value right) {
  if (left.isNull() || right.isNull()) return nullptr;
  if (left.isNumber() && right.isNumber()) return calculateExactly(operation, left, right, call.arena);
  if (operation == Operation::Add || operation == Operation::Subtract) {
    Value first = dateOrSelf(left, call.detailAs<TimeZone>());
    Value second = dateOrSelf(right, call.detailAs<TimeZone>());
    if (operation == Operation::Add && first.isNumber()) std::swap(first, second);
    if (first.type() == Type::Date && second.isNumber()) return moveDate(operation, first, second);
    if (first.type() == Type::Date && second.type() == Type::Date && operation == Operation::Subtract) {
      return calculateExactly(operation, wholeMillis(first, "a difference"), wholeMillis(second, "a difference"),
                              call.arena);
    }
    if (first.type() == Type::Date) refuseValue("a number of milliseconds", second, "an hour is 3600000");
  }
  refuseNumber(left.isNumber() ? right : left);
}

template <Operation Which>
Value arithmetic(const Call& call, Value left, Value right) {
  Value result;
  return calculateQuickly<Which, Policy::Strict>(left, right, result) ? result : combine(call, Which, left, right);
}

size_t depthOf(std::span<const Expression> expressions) {
  size_t depth = 0;
  for (const Expression& each : expressions) depth = std::max(depth, 1 + depthOf(each.operands));
  return depth;
}

template <Operation Which>
Expression buildArithmetic(CallSite& site) {
  // add(a, b, c) becomes a chain, whose depth the parser has not seen.
  if (site.operands.size() > 2 && site.operands.size() + depthOf(site.operands) > size_t{kMaxNesting}) {
    site.refuse(concat("nesting is deeper than the limit of ", kMaxNesting));
  }
  // -x is -1 * x, which keeps the sign of a zero.
  if (site.operands.size() == 1) {
    site.operands.push_back(Expression::ofConstant(-1));
    return buildArithmetic<Operation::Multiply>(site);
  }
  Expression result = std::move(site.operands[0]);
  for (Expression& next : std::span(site.operands).subspan(1)) {
    std::vector<Expression> pair;
    pair.push_back(std::move(result));
    pair.push_back(std::move(next));
    result = withDetail(kernel<arithmetic<Which>, Nulls::AreValues>(std::move(pair)), site.zone);
    result.label = printable(shortened(site.syntax->text));
  }
  return result;
}

/// A whole double as an integer, which reads better as a key.
Value asInteger(double whole) { return std::abs(whole) < kExactLimit ? Value(static_cast<int64_t>(whole)) : whole; }

Value rounded(Value number, int64_t places, Rounding rounding, Arena& arena) {
  if (!isFinite(number)) return number;
  const Decimal result = roundToPlaces(toDecimal(number, kShortestDigits), static_cast<int>(places), rounding);
  if (number.type() == Type::Double) return places > 0 ? result.toDouble() + 0.0 : asInteger(result.toDouble());
  const auto whole = places > 0 ? std::nullopt : result.toInt();
  if (whole) return *whole;
  return (isExactInteger(number) ? roundToPlaces(result, 0, rounding) : result).toValue(arena);
}

template <Rounding Direction>
Value toWhole(const Call& call, Value number) {
  if (number.type() != Type::Double)
    return numberOf(number).isInteger() ? number : rounded(number, 0, Direction, call.arena);
  return asInteger(Direction == Rounding::Up ? std::ceil(number.asDouble()) : std::floor(number.asDouble()));
}

/// A double counts as the digits that it is printed with, so 2.675 becomes 2.68.
Value roundHalfAway(const Call& call, Value number, Value digits) {
  constexpr int64_t kMostPlaces = 300;
  const int64_t places = digits.isInteger() ? digits.bits() : wholeOf(digits);
  if (places < -kMostPlaces || places > kMostPlaces) refuseValue("at most 300 digits", digits);
  if (numberOf(number).isInteger() && places >= 0) return number;
  if (number.type() == Type::Double) {
    const auto near = roundQuickly(number.asDouble(), places, Rounding::HalfAway);
    if (near) return places == 0 ? asInteger(*near) : *near + 0.0;
  }
  return rounded(number, places, Rounding::HalfAway, call.arena);
}

Expression buildRound(CallSite& site) {
  site.operands.resize(2, Expression::ofConstant(0));
  return plain<roundHalfAway>(site);
}

Value absolute(const Call& call, Value number) {
  if (numberOf(number).type() == Type::Double) return std::abs(number.asDouble());
  return number < 0 ? calculateExactly(Operation::Multiply, number, -1, call.arena) : number;
}

/// Keeps a fractional width as `units / scale`, so that edges are those of the digits as written: 3 / 10, not 3 * 0.1.
struct BucketCall : Call {
  using Call::Call;

  std::optional<double> edgeBelow(double number, double wanted) {
    if (wanted != width) {
      width = wanted;
      const Decimal written = toDecimal(width, kShortestDigits);
      const bool fits = written.exponent < 0 && -written.exponent <= kMostQuickPlaces;
      units = static_cast<double>(written.coefficient);
      scale = fits ? static_cast<double>(kPowersOfTen[static_cast<size_t>(-written.exponent)]) : 0;
    }
    const double index = std::round(number / width);
    if (scale == 0 || !((std::abs(index) + 1) * units < 0x1p48)) return std::nullopt;
    const double nearest = index * units / scale;
    return (nearest <= number ? nearest : (index - 1) * units / scale) + 0.0;
  }

  double width = 0;
  double units = 0;
  double scale = 0;
};

[[gnu::noinline]] Value bucketOfOthers(BucketCall& call, Value number, Value width) {
  if (number.isNull() || width.isNull()) return nullptr;
  if (number.type() == Type::Date || dateOrSelf(number, {}).type() == Type::Date) {
    refuseValue("a number", number, "give a time's width with its unit, as in \"5m\"");
  }
  if (!isFinite(width) || width <= 0) refuseValue("a width above 0", width);
  if (!isFinite(numberOf(number))) return number;
  if (width.type() == Type::Double && number.type() != Type::Decimal) {
    if (const auto edge = call.edgeBelow(number.asDouble(), width.asDouble())) return *edge;
  }
  return multipleBelow(number, width, call.arena);
}

Value bucket(BucketCall& call, Value number, Value width) {
  if (width.type() == Type::Int32 && width.bits() > 0) {
    const auto edge = [&](int64_t whole) { return floorDivide(whole, width.bits()) * width.bits(); };
    if (number.type() == Type::Int32 && number.bits() >= 0) {  // a narrower division is quicker
      const auto whole = static_cast<uint32_t>(number.bits());
      return static_cast<int32_t>(whole - whole % static_cast<uint32_t>(width.bits()));
    }
    if (number.isInteger() && number.bits() > INT64_MIN / 2) return edge(number.bits());
    if (number.type() == Type::Double && std::abs(number.asDouble()) < kExactLimit) {
      return edge(static_cast<int64_t>(std::floor(number.asDouble())));
    }
  }
  return bucketOfOthers(call, number, width);
}

Expression buildBucket(CallSite& site) {
  return site.operands[1].constant.isString() ? bucketOfTime(site) : plain<bucket, Nulls::AreValues>(site);
}

[[noreturn]] void refuseNumeral(Value value, char decimal) {
  const bool decorated = value.isString() && std::ranges::any_of(value.bytes(), isDigit);
  refuseValue(decimal == ',' ? "a number, or text such as \"-1.200,5\"" : "a number, or text such as \"-1,200.5\"",
              value,
              decorated ? R"(take out a unit by its name, as in replace(X, "kg", ""), or put try(...) around it to )"
                          "take such values as null"
                        : "");
}

/// The decimal mark that the call names, or NUL.
char markOf(const Call& call) { return call.detailAs<char>(); }

std::string amountAsJson(Value value, char decimal) {
  const Numeral amount = Numeral::ofAmount(value.isString() ? value.bytes() : "");
  const bool isLone = amount.form() == Numeral::Form::LonePoint || amount.form() == Numeral::Form::LoneComma;
  if (decimal == '\0' && isLone && isNumberInDoubt(value)) throw refusalOfDoubt(value);
  const char mark = decimal != '\0' ? decimal : amount.decimal();
  if (!amount.fits(mark)) refuseNumeral(value, decimal);
  return amount.asJson(mark);
}

Value toNumber(const Call& call, Value value) {
  if (value.isNumber()) return value;
  if (value.type() == Type::Bool || value.type() == Type::Date) return wholeMillis(value, "a date as a number");
  if (value.isString() && markOf(call) != ',' && value.binarySubtype() != kPointInDoubt) {
    if (const auto number = parseNumber(value.bytes(), call.arena)) return *number;
  }
  const auto number = parseNumber(amountAsJson(value, markOf(call)), call.arena);
  if (!number) refuseNumeral(value, markOf(call));
  return *number;
}

Value toExactDecimal(const Call& call, Value value) {
  if (value.isNumber()) return toDecimal(value, kShortestDigits).toValue(call.arena);
  const auto number = Decimal::parse(amountAsJson(value, markOf(call)));
  if (!number) refuseNumeral(value, markOf(call));
  return number->toValue(call.arena);
}

template <auto Apply>
Expression withDecimalMark(CallSite& site) {
  constexpr std::string_view kMarks = R"("." or ",")";
  char decimal = '\0';
  if (site.operands.size() == 2) {
    const OwnedValue mark = site.takeLiteral(kMarks);
    if (mark != "." && mark != ",") site.refuse(concat("the decimal mark is ", kMarks));
    decimal = mark.bytes()[0];
  }
  return withDetail(plain<Apply>(site), decimal);
}

/// The call is MongoDB's operator of the same name.
Expression buildLikeOperator(CallSite& site) { return findCall('$' + site.syntax->name)->build(site); }

/// MongoDB's turns into a double where a long ends.
Value power(const Call& call, Value base, Value exponent) {
  const Value result = powerAsMongo(std::array{numberOf(base), numberOf(exponent)}, call.arena);
  if (result.isInteger()) return result.bits();
  if (!isExactInteger(base) || !exponent.isInteger() || exponent.bits() < 0) return result;
  Value exact = 1;
  for (int64_t i = 0; i < exponent.bits(); ++i) exact = calculateExactly(Operation::Multiply, exact, base, call.arena);
  return exact;
}

constexpr auto kNumberCalls = std::to_array<CallKind>({
    {"+", 2, 2, buildArithmetic<Operation::Add>},
    {"-", 1, 2, buildArithmetic<Operation::Subtract>},
    {"*", 2, 2, buildArithmetic<Operation::Multiply>},
    {"/", 2, 2, buildArithmetic<Operation::Divide>},
    {"%", 2, 2, buildArithmetic<Operation::Remainder>},
    {"number", 1, 2, withDecimalMark<toNumber>, "The number or amount that a text spells", "number(price)"},
    {"decimal", 1, 2, withDecimalMark<toExactDecimal>, "A number or its text as an exact decimal, for money",
     "decimal(price)"},
    {"round", 1, 2, buildRound, "To so many digits after the point, with halves away from zero", "round(secs, 2)"},
    {"floor", 1, 1, plain<toWhole<Rounding::Down>>, "A number rounded down", "floor(secs)"},
    {"ceil", 1, 1, plain<toWhole<Rounding::Up>>, "A number rounded up", "ceil(secs)"},
    {"abs", 1, 1, plain<absolute>, "The number without its sign", "abs(change)"},
    {"bucket", 2, 2, buildBucket, "The lower edge of a number's or a time's interval", R"(bucket(ts, "5m"))"},
    {"pow", 2, 2, plain<power>, "A number to a power", "pow(side, 2)"},
    {"sqrt", 1, 1, buildLikeOperator, "The square root", "sqrt(area)"},
    {"exp", 1, 1, buildLikeOperator, "e to a power", "exp(rate)"},
    {"ln", 1, 1, buildLikeOperator, "The natural logarithm", "ln(bytes)"},
    {"log10", 1, 1, buildLikeOperator, "The logarithm to base 10", "floor(log10(bytes))"},
    {"add", 2, kAnyCount, buildArithmetic<Operation::Add>, "A + B; a date plus milliseconds", "add(price, tax)"},
    {"subtract", 2, 2, buildArithmetic<Operation::Subtract>, "A - B; of two times, in milliseconds",
     "subtract(closed_at, created_at)"},
    {"multiply", 2, kAnyCount, buildArithmetic<Operation::Multiply>, "A * B", "multiply(price, qty)"},
    {"divide", 2, 2, buildArithmetic<Operation::Divide>, "A / B", "divide(bytes, 1024)"},
    {"mod", 2, 2, buildArithmetic<Operation::Remainder>, "A % B, with the sign of A", "mod(n, 2)"},
});

}  // namespace

std::span<const CallKind> numberCalls() { return kNumberCalls; }

}  // namespace mapfold
