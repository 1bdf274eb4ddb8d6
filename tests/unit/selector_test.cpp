#include <doctest/doctest.h>

#include <map>
#include <string>

#include "base/text.hpp"
#include "mapfold/json.hpp"
#include "mapfold/registry.hpp"
#include "query/eval/call_table.hpp"
#include "query/language/syntax.hpp"
#include "value/path.hpp"

using namespace mapfold;

namespace {

Selector selectorOf(std::string_view arguments, std::string_view zone = "") {
  return compileSelector(parseSyntax(concat("f(", arguments, ')')).children, TimeZone(zone));
}

std::string rowsOf(Selector& selector, std::string_view document) {
  std::string text;
  const OwnedValue value = OwnedValue::parse(document);
  selector.forEach(Document(value), [&](std::span<const Value> row) { text += Value::arrayOf(row).toString(); });
  return text;
}

/// The rows as JSON arrays, or the error.
std::string rows(std::string_view arguments, std::string_view document = "{}", std::string_view zone = "") {
  try {
    Selector selector = selectorOf(arguments, zone);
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
  void reportPath(std::string_view path, bool found, bool /*needed*/) override { paths[std::string(path)] |= found; }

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
  for (const Help& help : Registry::calls()) {
    // These need a step around them. The tests of the command run them.
    if (!isListed(help.name, "scope desc over running lag lead row rank")) CHECK_NOTHROW(selectorOf(help.example));
  }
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

TEST_CASE("operators bind as in C") {
  CHECK(rows("1 + 2 * 3, (1 + 2) * 3, 10 - 3 - 2, -a * 2, a -1, a % 3, 7 / 2, 1e-2+1, - -a", "{a: 5}") ==
        "[7,9,5,-10,4,2,3.5,1.01,5]");
  CHECK(rows("a > 1 || a < 0 && false, !(a > 1) == false, a + 1 in [6], 5%3", "{a: 5}") == "[true,true,true,2]");
  CHECK(rows("a * a, a * 1.5, b * 2, b / 3", "{a: 2147483647, b: 9223372036854775807}") ==
        "[4611686014132420609,3221225470.5,18446744073709551614,3.0744573456182584e+18]");
}

TEST_CASE("null is a value only for == and !=") {
  CHECK(rows("x == null, n == x, x != 1, x < 1, x + 1, !x, x in [1], x in [1, null]", "{n: null}") ==
        "[true,true,true,null,null,null,null,true]");
  CHECK(rows("x && false, x && true, x || true, x || false, if(x, 1, 2), if(false, 1)") ==
        "[false,null,true,null,2,null]");
  CHECK(rows("NaN < 1, NaN >= 1, 9007199254740993 > 9007199254740992.0, 1 == NumberDecimal('1.0')") ==
        "[false,false,true,true]");
}

TEST_CASE("different types do not compare") {
  CHECK(says(rows("s >= 500", "{s: '500'}"), "error: s >= 500: ", "number("));
  CHECK(says(rows("s in [500, null]", "{s: '500'}"), "error", "number("));
  CHECK(says(rows("time(s) > '2024-01-01'", "{s: '2024-02-02'}"), "error", "time("));
  CHECK(says(rows("a == 1", "{a: [1]}"), "error", "[]"));
  CHECK(says(rows("if(a, 1, 2)", "{a: 0}"), "error", "expected true or false"));
  CHECK(says(rows("type(a) == 'number'"), "usage", "\"double\""));
  CHECK(rows("s in [1, 'x'], 'x' in a, type(s), type(z)", "{s: 'y', a: ['x']}") ==
        R"([false,true,"string","missing"])");
  const std::string list = "[0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30, 'z']";
  CHECK(rows(concat("a[] in ", list), "{a: [-1, 0, 15, 30, 31, 'a', 'z']}") ==
        "[false][true][false][true][false][false][true]");
  CHECK(says(rows(concat("a in ", list), "{a: true}"), "error", "cannot compare"));
}

TEST_CASE("a guard keeps what follows from failing") {
  CHECK(rows("if(b != 0, a / b), matches(t, /^{/) && json(t).x == 1, type(l) == 'object' && l.x == 1, try(json(t)).x",
             "{a: 1, b: 0, t: 'plain', l: [1]}") == "[null,false,false,null]");
}

TEST_CASE("paths from the end, through values and by a condition") {
  CHECK(rows("a[-1], a[-3], m[-1][-2].x, o['x y'], split('a@b', '@')[-1]",
             "{a: [1, 2], m: [[{x: 3}, 0]], o: {'x y': 4}}") == R"([2,null,3,4,"b"])");
  CHECK(rows("o.*.n * 2, o.*.m", "{o: {a: {n: 1, m: 2}, b: {n: 3}}}") == "[2,2][6,null]");
  CHECK(rows("entries(o)[].k, entries(o)[].v", "{o: {a: 1, b: 2}}") == R"(["a",1]["b",2])");
  CHECK(rows("h[k != 0].v, 6 / h[k != 0].k", "{h: [{k: 0, v: 1}, {k: 2, v: 3}]}") == "[3,3]");
  CHECK(rows("a[this > 1]", "{a: [1, 2, 3]}") == "[2][3]");
  CHECK(rows("o[i[] > 0].n", "{o: [{n: 1, i: [1, 2]}, {n: 2, i: [0]}]}") == "[1]");
  CHECK(says(rows("a.*", "{a: [1]}"), "error", "a[]"));
  CHECK(unfound("h[nme == 1].v, json(t).y, e[-1].z", {R"({h: [{name: 1}], t: '{"x": 1}', e: []})"}) ==
        "h[].nme json(t).y");
  CHECK(unfound("a > 1 && b > 1 && c > 1", {"{a: 0, b: 0}"}) == "c");
}

TEST_CASE("a selector lists the paths that it reads") {
  CHECK(selectorOf("a.b, a.c[].d, `x y`[-1].z, json(t).u").paths() ==
        std::vector<std::string>{"a.b", "a.c", "t", "`x y`"});
  CHECK(selectorOf("a, {...this}").paths() == std::vector<std::string>{"this"});
  CHECK(selectorOf("1").paths().empty());
}

TEST_CASE("a hyphen subtracts, unless a field has that name") {
  CHECK(rows("a-b, a-1", "{a: 3, b: 1}") == "[2,2]");
  CHECK(says(rows("a-b", "{a: 3, b: 1, 'a-b': 0}"), "error", "`a-b`"));
  CHECK(says(rows("h.x-real-ip", "{h: {'x-real-ip': 0}}"), "error", "`x-real-ip`"));
  CHECK(rows("a - b", "{a: 3, b: 1, 'a-b': 0}") == "[2]");
}

TEST_CASE("objects name paths and spread") {
  CHECK(rows("{a, o.x, l[].y}, {...o, x: 0, ...nope, z: 1}", "{a: 1, o: {x: 2, w: 3}, l: [{y: 4}]}") ==
        R"([{"a":1,"x":2,"y":4},{"x":0,"w":3,"z":1}])");
  CHECK(says(rows("{...a}", "{a: 1}"), "error", "needs an object"));
  CHECK(says(rows("{a, b.a}"), "usage", "a is repeated"));
  CHECK(says(rows("{year(a)}"), "usage", "expected a name"));
  for (const char* text : {"{$year: '$at'}", "{y: {$year: at}}", "[{y: {$sum: 1}}]"}) {
    CHECK(says(rows(text), "usage", "no operator here"));
  }
}

TEST_CASE("a percentage is only for percentile") {
  const Syntax share = parseSyntax("percentile(0.5%, x)").children[0];
  CHECK((share.percent && share.literal == 0.5));
  CHECK(says(rows("a * 5%"), "usage", "5 / 100"));
}

TEST_CASE("rounding goes by the digits as written") {
  CHECK(rows("round(2.5), round(-2.5), round(2.675, 2), round(1.005, 2), round(1250, -2), round(-0.001, 2)") ==
        "[3,-3,2.68,1.01,1300,0.0]");
  CHECK(rows("floor(-0.5), ceil(0.5), abs(-9223372036854775808), round(decimal('1.005'), 2), pow(2, 64), pow(2, -1)") ==
        R"([-1,1,9223372036854775808,{"$numberDecimal":"1.01"},18446744073709551616,0.5])");
  CHECK(rows("bucket(-1, 30), bucket(29.5, 30), bucket(0.3, 0.1), bucket(0.29999, 0.1), bucket(7, 2.5), "
             "bucket(decimal(0.35), 0.1), bucket(-9223372036854775807, 1)") ==
        "[-30,0,0.3,0.2,5.0,0.3,-9223372036854775807]");
  CHECK(rows("round(123456789012345678951, -2), round(123456789012345678951, 2), round(9223372036854775807, -1)") ==
        "[123456789012345679000,123456789012345678951,9223372036854775810]");
  CHECK(says(rows("bucket(a, 0)", "{a: 1}"), "error", "above 0"));
  CHECK(rows("decimal(1.1) + decimal('2.20'), least(3, 1.5), greatest('a', 'b')") ==
        R"([{"$numberDecimal":"3.30"},1.5,"b"])");
}

TEST_CASE("times are in the zone") {
  CHECK(rows("date(t), hour(t), minute(t), second(t), text(t, '%F %R %z'), text(time('2024-07-01 12:00'))",
             "{t: '2024-03-02T03:04:05Z'}",
             "America/New_York") == R"(["2024-03-01",22,4,5,"2024-03-01 22:04 -0500","2024-07-01T16:00:00Z"])");
  const auto bucket = [](std::string_view time, std::string_view width, std::string_view zone) {
    return rows(concat("text(bucket('", time, "', '", width, "'))"), "{}", zone);
  };
  CHECK(bucket("2024-11-03T05:30Z", "1h", "America/New_York") == R"(["2024-11-03T05:00:00Z"])");
  CHECK(bucket("2024-11-03T06:30Z", "1h", "America/New_York") == R"(["2024-11-03T06:00:00Z"])");
  CHECK(bucket("2024-11-03T20:00Z", "1d", "America/New_York") == R"(["2024-11-03T04:00:00Z"])");
  CHECK(bucket("2018-11-04T12:00Z", "1d", "America/Sao_Paulo") == R"(["2018-11-04T03:00:00Z"])");
  CHECK(bucket("2024-03-01T10:10Z", "1h", "Asia/Kolkata") == R"(["2024-03-01T09:30:00Z"])");
  CHECK(bucket("2024-03-03", "1w", "") == R"(["2024-02-26T00:00:00Z"])");
  CHECK(bucket("1969-08-20", "3mo", "") == R"(["1969-07-01T00:00:00Z"])");
  CHECK(says(bucket("2024-03-03", "5 minutes", ""), "usage", "\"5m\""));
}

TEST_CASE("a format gives no wrong time") {
  for (const char* format : {"%F %H:%m", "%Y-%M-%d %R", "%Y-%M", "%F %R:%s", "%T.%S"})
    CHECK(says(rows(concat("time('', '", format, "')")), "usage", " is the "));
  CHECK(says(rows("time('1709335800123', '%s')"), "error", "expected a time"));
  CHECK(rows("date(time('2024-09 Fri', '%G-%V %a')), date(time('2024/03/20240301', '%Y/%m/%Y%m%d'))") ==
        R"(["2024-03-01","2024-03-01"])");
  CHECK(says(rows("time('13/03/2024 23:30:00 -0500')"), "error", R"("%d/%m/%Y %H:%M:%S %z")"));
  CHECK(says(rows("time('13/03/2024 23:30+05:30')"), "error", R"("%d/%m/%Y %H:%M%z")"));
  for (const char* span : {"10:00 - 11:00", "10:00 11:00"})
    CHECK(says(rows(concat("time('13/03/2024 ", span, "')")), "error", "if it is one"));
}

TEST_CASE("an empty match hides no other") {
  CHECK(rows(R"(replace('aaa', /a\K/, '-'), replace('12 3', /^|\d+/, '<$0>'), extract_all('é', /.*?/))") ==
        R"(["a-a-a-","<><12> <3>",["","é",""]])");
}

TEST_CASE("a scope keeps the nanoseconds of a date") {
  CHECK(toValue(parseJson(R"({$exactDate: "2024-03-01T00:00:00.000000007Z"})")).dateNanos() == 7);
}

TEST_CASE("number reads amounts that have one meaning") {
  CHECK(rows("number('$1,200.50'), number('(4.50)'), number('1,50 €'), number('-$2'), number('$-2'), number('2-')") ==
        "[1200.5,-4.5,1.5,-2,-2,-2]");
  CHECK(rows("number('12,25'), number('1 200'), number('$1,200'), number('1.200'), number('1.200.000')") ==
        "[12.25,1200,1200,1.2,1200000]");
  CHECK(rows("decimal('(1.200,50 €)') == decimal('-1200.5')") == "[true]");
  for (const char* text : {"(-1)", "$1€", "12%", "1,2,3", "1.200,000.5", "1 2", "(1"})
    CHECK(says(rows(concat("number('", text, "')")), "error", "expected a number"));
}

TEST_CASE("epoch reads a spreadsheet's day") {
  CHECK(rows("date(epoch(45352, 'excel')), hour(epoch(45352.4166666666, 'excel')), date(epoch(1, 'excel')), "
             "date(epoch(61, 'excel'))") == R"(["2024-03-01",10,"1900-01-01","1900-03-01"])");
  for (const char* day : {"60", "-1", "1709335800"})
    CHECK(says(rows(concat("epoch(", day, ", 'excel')")), "error", "spreadsheet"));
}

TEST_CASE("epoch rounds down") {
  CHECK(rows("number(epoch(1.001, 's')), number(epoch(0.9996, 's')), number(epoch(-1, 'us')), "
             "number(epoch(1709335800123456789, 'ns')), number(epoch(decimal('-0.0001'), 's'))") ==
        "[1001,999,-1,1709335800123,-1]");
  CHECK(says(rows("epoch(1709335800000, 's')"), "error", "\"ms\""));
  CHECK(says(rows("epoch(1, 'h')"), "usage", "the unit is"));
}

TEST_CASE("regular expressions and parts of text") {
  CHECK(
      rows(R"(extract(t, /(\d+) b/), extract(t, /\d+/), extract(t, /z/), extract(t, /(z)|(b)/), extract_all(t, /\d+/))",
           "{t: '1 a 22 b'}") == R"(["22","1",null,"b",["1","22"]])");
  CHECK(rows(R"(replace('a1b22', /(\d)+/g, '<$1$$$2>'), replace('a.b.', '.', '$0'), replace('éa', /x*/, '-'), )"
             "replace('ab', /a/, w)",
             "{w: '$0'}") == R"(["a<1$$2>b<2$$2>","a$0b$0","-é-a-","$0b"])");
  CHECK(
      rows(R"(split('a,,b', ','), split(' a  b', /\s+/), substr('héllo', 1, 2), substr('héllo', -2), trim(' a\n'))") ==
      R"([["a","","b"],["","a","b"],"él","lo","a"])");
  CHECK(rows("concat('a', 1, '-', 2.5), concat('a', x), join([1, null, 'b'], '/'), text({a: [1]}), slice([1, 2, 3], "
             "-2, 1)") == R"(["a1-2.5",null,"1/b","{\"a\":[1]}",[2]])");
  CHECK(says(rows("json('{} x')"), "error", "try("));
}

TEST_CASE("the remedies in messages work") {
  CHECK(says(rows("number('1,5 kg')"), "error", R"(replace(X, "kg", ""))"));
  CHECK(rows(R"(number(replace('1,5 kg', "kg", "")), try(number('n/a')))") == "[1.5,null]");
  for (const char* text : {"1,200", "1.200 €", "1,200 $"})
    CHECK(says(rows(concat("try(number('", text, "'))")), "error", R"(number(X, ","))"));
  CHECK(rows("number('1,200', '.'), number('1,200', ','), number('1.200 €', ',')") == "[1200,1.2,1200]");
  CHECK(says(rows("number('1.5', ',')"), "error", "expected a number"));
  CHECK(says(rows("date(20240131)"), "error", R"(time(text(X), "%Y%m%d"))"));
  CHECK(rows("date(time(text(20240131), '%Y%m%d'))") == R"(["2024-01-31"])");
  CHECK(says(rows("date('1709335800')"), "error", R"(epoch(number(X), "s"))"));
  CHECK(rows("date(epoch(number('1709335800'), 's'))") == R"(["2024-03-01"])");
}

TEST_CASE("what other languages write gets its translation") {
  const std::map<std::string, std::string> advice = {{"a = 1", "=="},           {"a AND b", "&&"},
                                                     {"a <> 1", "!="},          {"a is null", "== null"},
                                                     {"a ? 1 : 2", "if("},      {"not a", "!("},
                                                     {"1 < a < 3", "&&"},       {".a", "starts with a name"},
                                                     {"a // 2", "floor("},      {"a in (1, 2)", "[A, B]"},
                                                     {"LEN(a)", "length("},     {"tonumber(a)", "number("},
                                                     {"$toLower(a)", "lower("}, {"date_trunc(a)", "bucket"},
                                                     {"Year(a)", "mean year"},  {"sum(a)", "reducer"}};
  for (const auto& [text, part] : advice) CHECK(says(rows(text), "usage", part));
  CHECK(says(rows("a + * b"), "usage", "a + <HERE>* b"));
}

TEST_CASE("long chains count as nesting, but for && and ||") {
  const auto repeated = [](std::string_view part, int count) {
    std::string text;
    while (count-- > 0) text += part;
    return text;
  };
  CHECK(rows("a" + repeated(" + a", 400), "{a: 1}") == "[401]");
  CHECK(says(rows(repeated("add(", 30) + "a" + repeated(repeated(", a", 30) + ")", 30)), "usage", "nesting"));
  CHECK(rows("a == 0" + repeated(" || a == 0", 2000), "{a: 1}") == "[false]");
  for (const std::string& text :
       {"a" + repeated("+a", 10'000), repeated("!", 10'000), repeated("(", 10'000), repeated("a[", 10'000),
        repeated("(", 30) + "a" + repeated(repeated("*a", 30) + ")", 30)}) {
    CHECK(says(rows(text), "usage", "nesting"));
  }
}

TEST_CASE("a summary runs its own loops, within one document") {
  const char* order = "{i: [{q: 1, p: 0.1}, {q: 3, p: 0.2}, {}], o: {a: 'x', b: 'y'}, e: []}";
  CHECK(rows("sum(i[].q), avg(i[].q), min(i[].p), max(i[].q * 2), count(i[].q > 1), list(upper(o.*)), list(i[].q)",
             order) == R"([4,2.0,0.1,6,1,["X","Y"],[1,3,null]])");
  CHECK(rows("sum(e[]), avg(e[]), max(e[]), any(e[] > 0), all(e[] > 0), any(i[].q == 3), all(i[].q > 0)", order) ==
        "[0,null,null,false,true,true,false]");
  CHECK(rows("i[].q / sum(i[].q)", order) == "[0.25][0.75][null]");
  CHECK(rows("a[sum(b[]) > 2].k", "{a: [{k: 1, b: [1]}, {k: 2, b: [1, 2]}]}") == "[2]");
  CHECK(unfound("sum(i[].qty), coalesce(max(z[]), 0)", {order}) == "i[].qty");
  CHECK(says(rows("max(o.*)", order), "error", "number("));
  CHECK(says(rows("max(a, b)"), "usage", "greatest("));
  CHECK(says(rows("a[].k, sum(a[].b[])"), "usage", "whole document"));
}
