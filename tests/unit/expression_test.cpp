#include <doctest/doctest.h>

#include <string>
#include <vector>

#include "base/text.hpp"
#include "query/mongo/expr.hpp"
#include "value/json/json_writer.hpp"

using namespace mapfold;

namespace {

std::string spelling(Value value) {
  Buffer text;
  appendJson(text, value, JsonStyle::KeepTypes);
  return value.exists() ? std::string(text.view()) : "missing";
}

std::string evaluate(std::string_view expression, Value document) {
  const OwnedValue source = OwnedValue::parse(expression);
  try {
    const Expr expr(source);
    Arena arena;
    return spelling(expr.evaluate(Document(document), arena));
  } catch (const Error& error) {
    return concat(error.kind() == Error::Kind::Usage ? "usage: " : "error: ", error.what());
  }
}

std::string evaluate(std::string_view expression) {
  return evaluate(expression,
                  view(OwnedValue::parse("{n: 7, zero: 0, s: ' Café ', list: [3, 1, 3], none: [], nil: null, "
                                         "items: [{q: 1}, 5, {}, {q: [2]}], 'a.b': 1, "
                                         "at: ISODate('2021-01-03T23:30:00.5Z')}")));
}

struct Case {
  std::string_view expression;
  std::string_view result;
};

/// The results must agree in type too.
void checkResults(std::initializer_list<Case> cases) {
  for (const Case& each : cases) {
    INFO(each.expression);
    CHECK(evaluate(each.expression) ==
          (each.result == "missing" ? "missing" : spelling(view(OwnedValue::parse(each.result)))));
  }
}

/// Each result is how the error starts.
void checkErrors(std::initializer_list<Case> cases) {
  for (const Case& each : cases) CHECK(evaluate(each.expression).substr(0, each.result.size()) == each.result);
}

}  // namespace

TEST_CASE("$expr paths and variables") {
  checkResults({
      {"'$items.q'", "[1, [2]]"},
      {"'$list.0'", "[]"},
      {"'$$ROOT.n.x'", "missing"},
      {"{a: '$nope', b: ['$nope']}", "{b: [null]}"},
      {"{$getField: 'a.b'}", "1"},
      {"{$let: {vars: {x: 1}, in: {$let: {vars: {x: 2, y: '$$x'}, in: ['$$x', '$$y']}}}}", "[2, 1]"},
  });
}

TEST_CASE("$expr compares across types, and missing is less than null") {
  checkResults({
      {"[{$gt: ['$s', 5]}, {$eq: ['$nope', null]}, {$cmp: ['$nope', null]}]", "[true, false, -1]"},
      {"[{$in: ['$n', [9, 'a', 7.0]]}, {$in: ['$nope', [null]]}, {$in: [1, '$list']}]", "[true, false, true]"},
  });
}

TEST_CASE("$expr evaluates only the operands that it needs") {
  checkResults({
      {"{$cond: ['$zero', {$divide: [1, '$zero']}, 2]}", "2"},
      {"{$and: ['$zero', {$size: '$n'}]}", "false"},
      {"{$or: [{$size: '$n'}, true]}", "true"},
      {"{$multiply: ['$nope', {$size: '$nope'}]}", "null"},
      {"{$switch: {branches: [{case: '$nil', then: 1}, {case: '$none', then: 2}]}}", "2"},
      {"{$filter: {input: '$none', cond: true, limit: 0}}", "[]"},
  });
}

TEST_CASE("$expr arithmetic has MongoDB's types") {
  checkResults({
      {"[{$add: [2147483647, 1]}, {$add: [2147483647, 1, -5]}]", "[2147483648, 2147483643]"},
      {"{$add: [9223372036854775807, 1]}", "9223372036854775808.0"},
      {"[{$divide: [6, 3]}, {$mod: [-7, NumberLong(2)]}, {$pow: [2, 10]}, {$pow: [2, -1]}]",
       "[2.0, NumberLong(-1), 1024, 0.5]"},
      {"{$multiply: [NumberDecimal('1'), 0.1]}", "NumberDecimal('0.100000000000000')"},
      {"[{$round: [2.675, 2]}, {$round: [25, -1]}, {$trunc: [0.29, 2]}, {$ceil: -1.5}]", "[2.67, 20, 0.28, -1.0]"},
      {"{$sum: [1e-7, 2, -2]}", "1e-7"},
      {"{$round: [-2147483648, -1]}", "-2147483650"},
      {"{$floor: NumberDecimal('Infinity')}", "NumberDecimal('NaN')"},
      {"[{$sum: '$list'}, {$avg: [1, 'a', 2]}, {$min: [null, '$s', 9]}, {$max: '$none'}]", "[7, 1.5, 9, null]"},
  });
}

TEST_CASE("$expr text") {
  checkResults({
      {"[{$toUpper: '$s'}, {$toLower: '$nope'}, {$trim: {input: '$s'}}]", "[' CAFé ', '', 'Café']"},
      {"[{$strLenCP: '$s'}, {$strLenBytes: '$s'}, {$substrCP: ['$s', 3, 2]}, {$indexOfCP: ['$s', ' ', 1]}]",
       "[6, 7, 'fé', 5]"},
      {"{$split: ['a,,b', ',']}", "['a', '', 'b']"},
      {"{$replaceAll: {input: 'aé', find: '', replacement: '-'}}", "'-a-é-'"},
      {"{$regexMatch: {input: '$s', regex: {$toUpper: '$s'}, options: 'i'}}", "true"},
  });
}

TEST_CASE("$expr arrays") {
  checkResults({
      {"[{$arrayElemAt: ['$list', -2]}, {$slice: ['$list', -2]}, {$setUnion: ['$list', [2]]}]",
       "[1, [1, 3], [1, 2, 3]]"},
      {"{$first: '$none'}", "missing"},
      {"{$map: {input: '$items', as: 'i', in: '$$i.q'}}", "[1, null, null, [2]]"},
      {"{$filter: {input: '$list', cond: {$gt: ['$$this', 2]}, limit: 1}}", "[3]"},
      {"{$reduce: {input: '$list', initialValue: 1, in: {$multiply: ['$$value', '$$this']}}}", "9"},
  });
}

TEST_CASE("$expr dates") {
  checkResults({
      {"[{$dayOfWeek: '$at'}, {$isoWeek: '$at'}, {$isoWeekYear: '$at'}, {$hour: {date: '$at', timezone: '+05:30'}}]",
       "[1, 53, NumberLong(2020), 5]"},
      {"{$dateToString: {date: '$at', format: '%d %b %Y %L'}}", "'03 Jan 2021 500'"},
      {"{$dateAdd: {startDate: ISODate('2024-01-31'), unit: 'month', amount: 1}}", "ISODate('2024-02-29')"},
      {"{$dateAdd: {startDate: Date(-1), unit: 'day', amount: 0}}", "Date(-1)"},
      {"{$dateDiff: {startDate: ISODate('2020-12-31'), endDate: '$at', unit: 'year'}}", "NumberLong(1)"},
      {"{$dateTrunc: {date: '$at', unit: 'week', startOfWeek: 'mon'}}", "ISODate('2020-12-28')"},
  });
  checkErrors({
      {"{$isoWeek: {date: '$n', timezone: null}}", "error: $isoWeek: expected a date"},
      {"{$dateTrunc: {date: '$at', unit: 'day', binSize: 0, timezone: null}}", "error: $dateTrunc: expected a whole"},
      {"{$dateAdd: {startDate: '$at', unit: 'year', amount: 9223372036854775807}}",
       "error: $dateAdd: the result is out"},
      {"{$hour: {date: '$at', timezone: 'Asia/Kyoto'}}", "error: $hour: there is no time zone named"},
  });
}

TEST_CASE("$expr conversions") {
  checkResults({
      {"[{$toInt: '+07'}, {$toLong: 2.9}, {$toString: 1e16}, {$toBool: ''}]", "[7, NumberLong(2), '1e+16', true]"},
      {"{$convert: {input: '$s', to: 'int', onError: -1}}", "-1"},
      {"{$dateFromString: {dateString: 'soon', onError: 0}}", "0"},
  });
}

TEST_CASE("onError does not hide a text that MongoDB would convert") {
  checkErrors({
      {"{$dateFromString: {dateString: '3/4/2020', onError: 0}}", "usage: $dateFromString: expected a date"},
      {"{$convert: {input: '0.11111111111111111111111111111111111', to: 19, onError: 0}}", "usage: $convert: rounding"},
  });
}

TEST_CASE("$expr errors name the operator") {
  checkErrors({
      {"{$size: '$nope'}", "error: $size: expected an array, found a missing value"},
      {"{$divide: ['$n', '$zero']}", "error: $divide: division by zero"},
      {"{$substr: ['$s', 0, 5]}", "error: $substr: the range cuts a character"},
      {"{$divide: [1, 0]}", "usage: $divide: division by zero"},
      {"{$eq: [1]}", "usage: $eq takes 2 arguments, not 1"},
      {"{$rand: {}}", "usage: $rand is not allowed here"},
      {"{$function: {body: 'f', args: [], lang: 'js'}}", "usage: $function is not allowed here"},
      {"{$trim: {input: '', char: ''}}", "usage: $trim: there is no option char"},
      {"'$$NOW'", "usage: $$NOW is not allowed here"},
      {"'$$this'", "usage: there is no variable $$this"},
  });
}

TEST_CASE("a setting gives the same as a constant and from the document") {
  const OwnedValue document = OwnedValue::parse(
      "{at: ISODate('2021-01-03T23:30:00.5Z'), text: '3.1.2021', zone: 'Asia/Tokyo', unit: 'week', day: 'mon', "
      "format: '%d.%m.%Y', regex: '(\\\\d)\\\\.', nil: null}");
  for (const Case& each : std::initializer_list<Case>{
           {"{$hour: {date: '$at', timezone: @zone}}", "8"},
           {"{$hour: {date: '$at', timezone: @nil}}", "null"},
           {"{$dateToString: {date: '$at', format: @format, timezone: @zone}}", R"("04.01.2021")"},
           {"{$dateToString: {date: '$nil', format: @format, onNull: @unit}}", R"("week")"},
           {"{$dateFromString: {dateString: '$text', format: @format, timezone: @zone}}",
            "ISODate('2021-01-02T15:00Z')"},
           {"{$dateFromString: {dateString: '$day', format: @format, onError: @unit}}", R"("week")"},
           {"{$dateAdd: {startDate: '$at', unit: @unit, amount: 1}}", "ISODate('2021-01-10T23:30:00.5Z')"},
           {"{$dateTrunc: {date: '$at', unit: @unit, startOfWeek: @day}}", "ISODate('2020-12-28')"},
           {"{$dateDiff: {startDate: ISODate('2021-01-02'), endDate: '$at', unit: @unit}}", "NumberLong(1)"},
           {"{$dateTrunc: {date: '$nil', unit: @zone}}", "null"},
           {"{$regexFind: {input: '$text', regex: @regex}}", "{match: '3.', idx: 0, captures: ['3']}"}}) {
    for (const bool isConstant : {true, false}) {
      std::string text(each.expression);
      for (const auto& [name, value] : document.fields()) {
        const size_t at = text.find(concat('@', name));
        if (at != kNone) text.replace(at, name.size() + 1, isConstant ? value.toString() : concat("'$", name, "'"));
      }
      CAPTURE(text);
      CHECK(evaluate(text, document) == spelling(view(OwnedValue::parse(each.result))));
    }
  }
}

TEST_CASE("an operator gives each row of a batch what it gives that document alone") {
  const OwnedValue documents = OwnedValue::parse(
      "[{a: 7, b: 2, at: ISODate('2021-01-03T10:00Z')}, {a: null, b: 0, at: ISODate('2021-01-03T23:30Z')}, {b: 0}, "
      "{a: -0.0, b: -0.125, at: ISODate('2021-01-03T23:31Z')}, {a: NumberLong(3), b: 4611686018427387904}]");
  std::vector<Field> rows;
  for (const Value document : documents.elements()) rows.emplace_back("", document);
  const std::vector<uint64_t> marks(rows.size());
  const Batch batch{&RowLayout::whole(), rows.data(), marks.data(), nullptr, Batch::firstRows(rows.size())};
  for (const Case& each : std::initializer_list<Case>{
           {"{$add: ['$a', {$divide: [1, '$b']}]}", "[7.5, null, null, -8.0, 3.0]"},
           {"{$add: ['$a', '$a']}", "[14, null, null, 0.0, NumberLong(6)]"},
           {"{$multiply: ['$b', -1, 0.5]}", "[-1.0, -0.0, -0.0, 0.0625, -2305843009213693952.0]"},
           {"{$add: ['$a', 2147483647, -2147483647]}", "[7, null, null, 0.0, NumberLong(3)]"},
           {"{$multiply: ['$a', '$b']}", "[14, null, null, 0.0, 13835058055282163712.0]"},
           {"{$round: ['$b', 2]}", "[2, 0, 0, -0.12, 4611686018427387904]"},
           {"{$let: {vars: {x: '$b'}, in: {$cond: ['$a', '$$x', 'no']}}}",
            "[2, 'no', 'no', 'no', 4611686018427387904]"},
           {"{$dateToString: {date: '$at', format: '%d', timezone: '+01'}}", "['03', '04', null, '04', null]"},
           {"{$dateToString: {date: '$at', format: '%M'}}", "['00', '30', null, '31', null]"}}) {
    CAPTURE(each.expression);
    const OwnedValue wanted = OwnedValue::parse(each.result);
    const Expr expr(view(OwnedValue::parse(each.expression)));
    Arena arena;
    const ValueColumn results = expr.evaluate(batch, arena);
    for (const size_t row : batch.rows) {
      CHECK(spelling(results[row]) == spelling(wanted[row]));
      CHECK(evaluate(each.expression, documents[row]) == spelling(wanted[row]));
    }
  }
}

TEST_CASE("$reduce cannot outgrow the stack") {
  const OwnedValue document = object({{"a", OwnedValue(std::vector<int>(1000))}});
  CHECK(evaluate("{$reduce: {input: '$a', initialValue: 0, in: ['$$value']}}", document).starts_with("error: $reduce"));
}

TEST_CASE("$expr takes outer variables and functions") {
  const auto countArguments = [](std::span<const Value> arguments, Arena& /*arena*/) {
    return Value(arguments.size());
  };
  const auto cell = std::make_shared<Value>();
  const auto findVariable = [&](std::string_view name) { return name == "new" ? cell : nullptr; };
  const Expr expr(
      view(OwnedValue::parse("['$$new.a', {$let: {vars: {new: 5}, in: '$$new'}}, "
                             "{$function: {body: 'f', args: [1, '$x'], lang: 'js'}}]")),
      {.findVariable = findVariable, .compileFunction = [&](std::string_view /*body*/) { return countArguments; }});
  const OwnedValue value = object({{"a", 1}});
  *cell = value;
  Arena arena;
  CHECK(expr.evaluate(Document(value), arena).toString() == "[1,5,2]");
}

TEST_CASE("$expr says how it uses each path") {
  const Expr expr(view(OwnedValue::parse(
      "[{$gt: ['$a.b', 5]}, {$ifNull: ['$c', '$d']}, {$eq: [null, '$e']}, {$type: '$f'}, {$getField: 'g.h'}]")));
  std::string uses;
  expr.forEachPath([&](const PathUse& use) {
    uses += concat(dottedPath(use.path), use.optional ? "?" : "", use.comparedWith.isNumber() ? "#" : "", ' ');
  });
  CHECK(uses == "a.b# c? d e? f? g.h ");
}
