#include "query/calls.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "query/arithmetic.hpp"
#include "query/words.hpp"
#include "value/dates.hpp"
#include "value/json_tokens.hpp"
#include "value/values.hpp"

namespace mapfold {
namespace {

using Operands = std::span<const Value>;

Error unexpected(std::string_view wanted, Value found) {
  return Error(concat("expected ", wanted, ", found ", describe(found),
                      found.isArray() ? ": step through its elements with [] after the path"
                                      : ": leave such documents out with --query"));
}

int64_t millisOf(Value moment) {
  if (const auto millis = momentOf(moment)) return *millis;
  if (moment.isNumber()) {
    throw Error(concat("expected a date, found ", describe(moment),
                       ": for milliseconds since 1970, write add(ISODate(\"1970-01-01\"), ...)"));
  }
  if (const auto millis = moment.isString() ? parseIsoDate(moment.bytes()) : std::nullopt) return *millis;
  throw unexpected("a date, or text such as \"2024-01-31T12:00:00Z\"", moment);
}

template <auto Part>
Value datePart(Value moment, Arena& /*arena*/) {
  return toCivil(millisOf(moment)).*Part;
}

Value isoWeekday(Value moment, Arena& /*arena*/) { return (toCivil(millisOf(moment)).weekday + 6) % 7 + 1; }

Value dateText(Value moment, Arena& arena) {
  const int64_t millis = millisOf(moment);
  const CivilTime time = toCivil(millis);
  if (time.year < 0 || time.year > 9999) {
    const std::string text = formatIsoDate(millis);
    return arena.copy(std::string_view(text).substr(0, text.find('T')));
  }
  const auto digit = [](int64_t number) { return static_cast<char>('0' + number % 10); };
  const std::array text = {digit(time.year / 1000),
                           digit(time.year / 100),
                           digit(time.year / 10),
                           digit(time.year),
                           '-',
                           digit(time.month / 10),
                           digit(time.month),
                           '-',
                           digit(time.day / 10),
                           digit(time.day)};
  return arena.copy({text.data(), text.size()});
}

/// Respells what people write and JSON forbids: " 7 ", "+7", "007", ".5", "7.".
std::string asJsonNumber(std::string_view text) {
  while (!text.empty() && isJsonSpace(text.front())) text.remove_prefix(1);
  while (!text.empty() && isJsonSpace(text.back())) text.remove_suffix(1);
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  if (text.empty() || text == "." || !(isDigit(text[0]) || text[0] == '.')) return {};
  while (text.size() > 1 && text[0] == '0' && isDigit(text[1])) text.remove_prefix(1);
  return concat(negative ? "-" : "", text[0] == '.' ? "0" : "", text, text.back() == '.' ? "0" : "");
}

Value toNumber(Value value, Arena& arena) {
  if (value.isNumber()) return value;
  if (value.type() == Type::Bool || value.type() == Type::Date) return value.bits();
  if (value.isString()) {
    if (const auto number = parseNumber(value.bytes(), arena)) return *number;
    if (const auto number = parseNumber(asJsonNumber(value.bytes()), arena)) return *number;
  }
  throw unexpected("a number, or text such as \"-12.5\"", value);
}

std::string_view textOf(Value value) {
  if (!value.isString()) throw unexpected("text", value);
  return value.bytes();
}

Value lower(Value text, Arena& arena) { return toLower(textOf(text), arena); }
Value upper(Value text, Arena& arena) { return toUpper(textOf(text), arena); }

Value length(Value value, Arena& /*arena*/) {
  if (value.isString()) return countCodePoints(value.bytes());
  if (value.isArray() || value.isObject()) return value.size();
  throw unexpected("text, an array or an object", value);
}

Value words(Operands texts, Arena& arena) {
  if (std::ranges::all_of(texts, &Value::isNull)) return nullptr;
  std::vector<std::string_view> found;
  for (const Value text : texts) {
    if (!text.isNull()) splitWords(textOf(text), arena, found);
  }
  const std::span<Value> elements = arena.allocateArray<Value>(found.size());
  std::ranges::copy(found, elements.begin());
  return Value::arrayOf(elements);
}

/// ISO text as a date. It needs its dashes here, since "20240131" could be a number.
Value dateOrSelf(Value value) {
  const bool dashed = value.isString() && value.size() > 4 && value.bytes()[4] == '-';
  const auto millis = dashed ? parseIsoDate(value.bytes()) : std::nullopt;
  return millis ? Value::date(*millis) : value;
}

Value combine(Operation operation, Value left, Value right, Arena& arena) {
  if (left.isNumber() && right.isNumber()) return calculateExactly(operation, left, right, arena);
  if (operation == Operation::Add || operation == Operation::Subtract) {
    Value first = dateOrSelf(left);
    Value second = dateOrSelf(right);
    if (operation == Operation::Add && first.isNumber()) std::swap(first, second);
    if (first.type() == Type::Date && second.isNumber()) return moveDate(operation, first, second);
    if (first.type() == Type::Date && second.type() == Type::Date && operation == Operation::Subtract) {
      return calculateExactly(operation, first.bits(), second.bits(), arena);
    }
    if (first.type() == Type::Date) throw notANumber(second);
  }
  throw notANumber(left.isNumber() ? right : left);
}

template <Operation Which>
Value arithmetic(Operands numbers, Arena& arena) {
  if (std::ranges::any_of(numbers, &Value::isNull)) return nullptr;
  Value result = numbers[0];
  for (const Value number : numbers.subspan(1)) result = combine(Which, result, number, arena);
  return result;
}

Value source(const Expression& /*self*/, const Scope& scope) { return scope.document.source(); }

struct Call {
  std::string_view name;
  size_t least;
  size_t most;
  Expression::Function function;
  std::string_view summary;
  std::string_view example;
  Expression::Form form = nullptr;
};

constexpr auto kCalls = std::to_array<Call>({
    {"year", 1, 1, unlessNull<datePart<&CivilTime::year>>, "The year of a date or ISO text, in UTC", "year(at)"},
    {"month", 1, 1, unlessNull<datePart<&CivilTime::month>>, "The month, 1 to 12", "month(at)"},
    {"day", 1, 1, unlessNull<datePart<&CivilTime::day>>, "The day of the month, 1 to 31", "day(at)"},
    {"hour", 1, 1, unlessNull<datePart<&CivilTime::hour>>, "The hour, 0 to 23", "hour(at)"},
    {"weekday", 1, 1, unlessNull<isoWeekday>, "The day of the week, 1 (Monday) to 7 (Sunday)", "weekday(at)"},
    {"date", 1, 1, unlessNull<dateText>, "The day as YYYY-MM-DD text", "date(at)"},
    {"number", 1, 1, unlessNull<toNumber>, "The number that a text spells", "number(price)"},
    {"lower", 1, 1, unlessNull<lower>, "Text in lower case", "lower(name)"},
    {"upper", 1, 1, unlessNull<upper>, "Text in upper case", "upper(name)"},
    {"length", 1, 1, unlessNull<length>, "The number of characters, elements or fields", "length(labels)"},
    {"words", 1, kAnyCount, words, "The words of texts, in lower case, as an array", "length(words(body))"},
    {"add", 2, kAnyCount, arithmetic<Operation::Add>, "The sum, or a date plus milliseconds", "add(price, tax)"},
    {"subtract", 2, 2, arithmetic<Operation::Subtract>, "The difference; of two dates, in milliseconds",
     "subtract(closed_at, created_at)"},
    {"multiply", 2, kAnyCount, arithmetic<Operation::Multiply>, "The product", "multiply(price, qty)"},
    {"divide", 2, 2, arithmetic<Operation::Divide>, "The quotient", "divide(bytes, 1024)"},
    {"mod", 2, 2, arithmetic<Operation::Remainder>, "The remainder, with the sign of the first number", "mod(n, 2)"},
    {"coalesce", 1, kAnyCount, nullptr, "The first value that is not null; its paths are optional",
     "coalesce(nick, name)"},
    {"source", 0, 0, nullptr, "The name of the document's collection", "source()", source},
});

}  // namespace

Expression compileCall(const Syntax& call, std::vector<Expression> operands, const TimeZone& /*zone*/) {
  const auto* known = std::ranges::find(kCalls, call.name, &Call::name);
  if (known == kCalls.end()) {
    std::vector<std::string> names(kCalls.size());
    std::ranges::transform(kCalls, names.begin(), &Call::name);
    const std::string hint = didYouMean(call.name, names);
    throw Error::usage(concat("there is no call named ", printable(call.name),
                              hint.empty() ? concat("; the calls are ", joined(names, ", ")) : hint));
  }
  expectArgumentCount(concat(call.name, "(...)"), operands.size(), known->least, known->most);
  if (call.name == "coalesce") return Expression::ofFirstNotNull(std::move(operands));
  if (known->form != nullptr) return {.form = known->form, .operands = std::move(operands)};
  return Expression::ofCall(printable(shortened(call.text)), known->function, std::move(operands));
}

Expression asCondition(const Syntax& syntax, Expression expression) {
  const auto check = [](Operands operands, Arena& /*arena*/) {
    if (operands[0].isNull() || operands[0].type() == Type::Bool) return operands[0];
    throw Error(concat("expected true or false, found ", describe(operands[0])));
  };
  return Expression::ofCall(printable(shortened(syntax.text)), check, {std::move(expression)});
}

std::vector<CallHelp> callHelp() {
  std::vector<CallHelp> help;
  help.reserve(kCalls.size());
  for (const Call& call : kCalls) {
    help.push_back({std::string(call.name), std::string(call.summary), std::string(call.example)});
  }
  return help;
}

}  // namespace mapfold
