#include <doctest/doctest.h>

#include <map>
#include <string>

#include "base/text.hpp"
#include "query/syntax.hpp"
#include "value/path.hpp"

using namespace mapfold;

namespace {

Selector selectorOf(std::string_view arguments) {
  return compileSelector(parseSyntax(concat("f(", arguments, ')')).children);
}

std::string rowsOf(Selector& selector, std::string_view document) {
  std::string text;
  const OwnedValue value = OwnedValue::parse(document);
  selector.forEach(Document(value), [&](std::span<const Value> row) { text += Value::arrayOf(row).toString(); });
  return text;
}

/// The rows as JSON arrays, or the error.
std::string rows(std::string_view arguments, std::string_view document = "{}") {
  try {
    Selector selector = selectorOf(arguments);
    return rowsOf(selector, document);
  } catch (const Error& error) {
    return concat(error.kind() == Error::Kind::Usage ? "usage: " : "error: ", error.what());
  }
}

bool says(const std::string& text, std::string_view start, std::string_view part) {
  INFO(text);
  CHECK(text.starts_with(start));
  return text.find(part) != std::string::npos;
}

struct PathRecorder final : Emitter {
  void count(std::string_view /*counter*/, int64_t /*amount*/) override {}
  Value scope() const override { return {}; }
  void emit(Value /*key*/, Value /*value*/) override {}
  void reportPath(std::string_view path, bool found) override { paths[std::string(path)] |= found; }

  std::map<std::string, bool> paths;
};

std::string unfound(std::string_view arguments, std::initializer_list<std::string_view> documents) {
  Selector selector = selectorOf(arguments);
  for (const std::string_view document : documents) rowsOf(selector, document);
  PathRecorder recorder;
  selector.reportPaths(recorder);
  std::vector<std::string> names;
  for (const auto& [path, found] : recorder.paths) {
    if (!found) names.push_back(path);
  }
  return joined(names, " ");
}

}  // namespace

TEST_CASE("a known text equals itself and no text that differs in one byte") {
  for (size_t size = 0; size < 40; ++size) {
    const std::string text(size, 'a');
    const KnownText known(text);
    CHECK(known.equals(text));
    CHECK_FALSE(known.equals(text + 'a'));
    for (size_t at = 0; at < size; ++at) CHECK_FALSE(known.equals(std::string(text).replace(at, 1, "b")));
  }
}

TEST_CASE("the top level tells names, calls and objects apart") {
  CHECK(parseSyntax(" max ").kind == Syntax::Kind::Field);
  CHECK(parseSyntax(" max ").text == "max");
  CHECK(parseSyntax("count ()").kind == Syntax::Kind::Call);
  CHECK(parseSyntax("emit(a)[]").kind == Syntax::Kind::Steps);
  CHECK(parseSyntax("{n: count, p: percentile(90)}").names == std::vector<std::string>{"n", "p"});
  CHECK(parseSyntax("{a: [1, {b: 2}]}").kind == Syntax::Kind::Literal);
}

TEST_CASE("paths") {
  CHECK(rows("user.login, items.1, items[0], nope, user.login.x", "{user: {login: 'x'}, items: [5, 6]}") ==
        R"(["x",6,5,null,null])");
  CHECK(rows("`odd.name`, a.`b``c`, ``", R"({"odd.name": 1, a: {"b`c": 2}, "": 3})") == "[1,2,3]");
  CHECK(rows("größe, $id, @t, Date, new, `this`, `null`",
             R"({größe: 1, $id: 2, "@t": 3, Date: 4, new: 5, this: 6, null: 7})") == "[1,2,3,4,5,6,7]");
  CHECK(rows("this, this.0, this.5", "[7]") == "[[7],7,null]");
  CHECK(rows("a.0, this.2020", "{a: {0: 1}, 2020: 2}") == "[1,2]");
}

TEST_CASE("a field is found wherever the previous document had it") {
  Selector selector = selectorOf("b");
  CHECK(rowsOf(selector, "{a: 1, c: 2, b: 3}") == "[3]");
  CHECK(rowsOf(selector, "{b: 4}") == "[4]");
  CHECK(rowsOf(selector, "{a: 5}") == "[null]");
  CHECK(rowsOf(selector, "{a: 5, b: 6}") == "[6]");
}

TEST_CASE("literals, objects and arrays") {
  CHECK(rows("-1.5, 'a', null, true, ISODate('2024-01-01'), new Date(0), {$numberLong: '5'}") ==
        R"([-1.5,"a",null,true,{"$date":"2024-01-01T00:00:00Z"},{"$date":"1970-01-01T00:00:00Z"},5])");
  CHECK(rows("{y: a, 'z z': [a, nope], `m`: nope}", "{a: 1, b: 2}") == R"([{"y":1,"z z":[1,null],"m":null}])");
}

TEST_CASE("a copy outlives its original") {
  auto original = std::make_unique<Selector>(selectorOf("'a long literal text', {k: upper(a[])}"));
  Selector copy = *original;
  original.reset();
  CHECK(rowsOf(copy, "{a: ['x']}") == R"(["a long literal text",{"k":"X"}])");
}

TEST_CASE("paths through one array move in step, and through two give the cross product") {
  CHECK(rows("i[].s, this.i[].q, k", "{k: 0, i: [{s: 'a', q: 1}, {s: 'b'}]}") == R"(["a",1,0]["b",null,0])");
  CHECK(rows("a[], b[]", "{a: [1, 2], b: [3, 4]}") == "[1,3][1,4][2,3][2,4]");
  CHECK(rows("a[].b[].c, a[].k", "{a: [{k: 1, b: [{c: 2}, {c: 3}]}, {k: 4}, {k: 5, b: [{c: 6}]}]}") ==
        "[2,1][3,1][6,5]");
  CHECK(rows("this[][]", "[[1, 2], [], [3]]") == "[1][2][3]");
  CHECK(rows("words(t)[], length(words( t )[])", "{t: 'An ox.'}") == R"(["an",2]["ox",2])");
  CHECK(rows("words(a[])[], words(a[]).0", "{a: ['x y', 'z']}") == R"(["x","x"]["y","x"]["z","z"])");
  CHECK(rows("[from, to][]", "{from: 1, to: 2}") == "[1][2]");
}

TEST_CASE("[] takes a single value as one element, and null as none") {
  CHECK(rows("a[]", "{a: 'x'}") == R"(["x"])");
  CHECK(rows("a[].b", "{a: {b: 1}}") == "[1]");
  for (const char* document : {"{}", "{a: null}", "{a: []}"}) CHECK(rows("a[]", document).empty());
  CHECK(rows("a[]", "{a: [null]}") == "[null]");
}

TEST_CASE("a name on an array is an error with the remedy") {
  CHECK(says(rows("labels.name", "{labels: [{name: 1}]}"), "error: labels is an array", "labels[].name"));
  CHECK(says(rows("name", "[{name: 1}]"), "error: the document is an array", "this[].name"));
  CHECK(says(rows("coalesce(a[].b.c, 1)", "{a: [{b: []}]}"), "error", "a[].b[].c"));
}

TEST_CASE("paths that no document had are reported") {
  CHECK(unfound("secc, marks", {"{sec: 1, marks: 2}"}) == "secc");
  CHECK(unfound("a, year(b)", {"{}", "{a: null, b: null}", "{}"}).empty());
  CHECK(unfound("coalesce(a, lower(b)), c", {"{}"}) == "c");
  CHECK(unfound("labels[].name", {"{labels: []}"}).empty());
  CHECK(unfound("labels[].nme", {"{labels: []}", "{labels: [{name: 1}]}"}) == "labels[].nme");
  CHECK(unfound("lables[].name", {"{labels: []}"}) == "lables");
  CHECK(unfound("a[], b[].c, d", {"{a: [], b: [{c: 1}]}"}) == "d");
}

TEST_CASE("dates") {
  CHECK(rows("year(t), month(t), day(t), hour(t), weekday(t), date(t)", "{t: '2024-01-31T23:30:00-02:00'}") ==
        R"([2024,2,1,1,4,"2024-02-01"])");
  CHECK(rows("weekday('2024-01-07'), weekday(ISODate('2024-01-08')), date(Date(-1)), year(nope)") ==
        R"([7,1,"1969-12-31",null])");
  CHECK(rows("date(ObjectId('65920080aaaaaaaaaaaaaaaa')), year(Timestamp(1704067200, 1))") == R"(["2024-01-01",2024])");
  CHECK(says(rows("year(t)", "{t: 'soon'}"), "error: year(t): ", "\"soon\""));
  CHECK(says(rows("year(2024)"), "error", "milliseconds"));
  CHECK(rows("subtract('2024-01-02', ISODate('2024-01-01')), year(add(1704067200000, ISODate('1970-01-01')))") ==
        "[86400000,2024]");
  CHECK(says(rows("subtract('20240102', '20240101')"), "error", "number("));
}

TEST_CASE("number reads whole texts only") {
  CHECK(rows("number('85'), number(' +007 '), number('-.5'), number('1e3'), number(2), number(null), number(true)") ==
        "[85,7,-0.5,1000.0,2,null,1]");
  CHECK(rows("number('123456789012345678901234567890')") == "[123456789012345678901234567890]");
  for (const char* text : {"abc", "", " ", ".", "-", "+-1", "1,000", "12 kg", "0x10", "NaN", "1e", "1..", ".e1"}) {
    CHECK(says(rows(concat("number('", text, "')")), "error", "expected a number"));
  }
}

TEST_CASE("text calls") {
  CHECK(rows("lower('CAFÉ'), upper('é'), length('café'), length([1, 2]), length({a: 1}), lower(null), words(null)") ==
        R"(["café","É",4,2,1,null,null])");
  CHECK(rows("words('A b', nope, 'c')") == R"([["a","b","c"]])");
  CHECK(says(rows("lower(5)"), "error", "expected text"));
  CHECK(says(rows("length(5)"), "error", "the number 5"));
}

TEST_CASE("arithmetic is exact or fails") {
  CHECK(rows("add(1, 2, 3), subtract(1, 2.5), multiply(2, 3), divide(7, 2), divide(6, 3), mod(-7, 2), add(1, nope)") ==
        "[6,-1.5,6,3.5,2,-1,null]");
  CHECK(rows("add(9223372036854775807, 1), subtract(9223372036854775808, 1), divide(-9223372036854775808, -1)") ==
        "[9223372036854775808,9223372036854775807,9223372036854775808]");
  CHECK(rows("mod(-9223372036854775808, -1), mod(100000000000000000000001, 10)") == "[0,1]");
  CHECK(rows("multiply(NumberDecimal('19.90'), 0.1)") == R"([{"$numberDecimal":"1.990"}])");
  CHECK(says(rows("multiply(100000000000000000, 100000000000000000)"), "error", "34 digits"));
  CHECK(says(rows("divide(1, 0.0)"), "error", "division by zero"));
  CHECK(says(rows("mod(1, 0)"), "error", "division by zero"));
  CHECK(says(rows("add(1, '2')"), "error", "number("));
}

TEST_CASE("coalesce stops at the first value") { CHECK(rows("coalesce(a, null, 0, divide(1, 0))") == "[0]"); }

TEST_CASE("every call's example compiles") {
  for (const Help& help : callHelp()) CHECK_NOTHROW(selectorOf(help.example));
}

TEST_CASE("malformed text is a usage error") {
  CHECK(says(rows("user agent"), "usage", "backquotes"));
  CHECK(says(rows("a."), "usage", "a.<HERE>"));
  CHECK(says(rows("a[1.5]"), "usage", "[0]"));
  CHECK(says(rows("`a"), "usage", "not closed"));
  CHECK(says(rows("{$date: 'soon'}"), "usage", "not a date"));
  CHECK(says(rows("yeer(a)"), "usage", "did you mean year"));
  CHECK(says(rows("mod(a)"), "usage", "takes 2 arguments, not 1"));
  CHECK(says(rows(std::string(100'000, '[')), "usage", "nesting"));
  std::string loops = "a";
  for (int i = 0; i < 1000; ++i) loops += "[]";
  CHECK(says(rows(loops), "usage", "more than 64"));
}
