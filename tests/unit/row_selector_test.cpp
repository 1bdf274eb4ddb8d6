#include <doctest/doctest.h>

#include <random>
#include <string>

#include "../support/selecting.hpp"
#include "base/interrupt.hpp"
#include "base/text.hpp"
#include "query/language/predicate.hpp"
#include "query/mongo/expr.hpp"

using namespace mapfold;
using namespace mapfold::testing;

namespace {

class Inventor {
 public:
  std::string number(int depth) {
    if (depth == 0)
      return pick({"a", "b", "o.n", "l[]", "l[-1]", "l[this > 2]", "json(j).n", "sum(l[] * a)", "2", "0.5"});
    const std::string x = number(depth - 1);
    const std::string y = number(depth - 1);
    return pick({concat('(', x, pick({" + ", " - ", " * "}), y, ')'), concat("try(", x, " / ", y, ')'),
                 concat("if(", condition(depth - 1), ", ", x, ", ", y, ')'), concat("coalesce(", x, ", ", y, ')'),
                 concat("bucket(", x, ", 3)"), concat("if(", y, " != 0, ", x, " % ", y, ')'), x});
  }

  std::string condition(int depth) {
    if (depth == 0) return concat(number(0), pick({" < ", " == ", " != ", " >= "}), number(0));
    return concat(pick({"(", "!("}), condition(depth - 1), pick({" && ", " || "}), condition(depth - 1), ')');
  }

  OwnedValue documents() {
    std::string text = "[";
    for (size_t i = 0; i < Batch::kMostRows; ++i) {
      const auto value = [&] { return pick({"0", "1", "7", "-3", "2.5", "null", "3000000000"}); };
      text += concat("{a: ", value(), pick({", b: ", ", c: "}), value(), ", o: ", pick({"5", "{n: 4}", "{}"}),
                     ", l: ", pick({"[]", "[1, 5, 3]", "[4]", "null"}), ", j: '{n: ", value(), "}'},");
    }
    return OwnedValue::parse(text + ']');
  }

 private:
  std::string pick(std::initializer_list<std::string> choices) { return choices.begin()[random_() % choices.size()]; }

  std::mt19937 random_{1};
};

/// The numbers of the documents for which a condition holds, and then the paths that none had.
std::string kept(std::string_view condition, std::string_view documents) {
  Predicate predicate(parseSyntax(condition), {});
  const OwnedValue values = OwnedValue::parse(documents);
  std::string text;
  for (const int row : predicate.narrow(HeldBatch(predicate.paths(), values.elements()).batch())) text += concat(row);
  predicate.reportPaths([&](std::string_view path, bool found) { text += found ? "" : concat(' ', path); });
  return text;
}

}  // namespace

TEST_CASE("a batch gives the rows of its documents, one after another") {
  Inventor inventor;
  const OwnedValue documents = inventor.documents();
  int answered = 0;
  for (int i = 0; i < 200; ++i) {
    const Syntax call = parseSyntax(concat("f(", inventor.number(i % 3), ", {c: ", inventor.condition(1), "})"));
    INFO(call.text);
    const std::string wanted = selectOneByOne(call.children, {}, documents.elements());
    CHECK(selectInBatch(call.children, {}, documents.elements()) == wanted);
    answered += wanted != "error" ? 1 : 0;
  }
  CHECK(answered > 190);
}

TEST_CASE("$expr gives a batch's rows what it gives each document") {
  const OwnedValue documents = Inventor().documents();
  for (const char* text :
       {"{$add: ['$a', {$divide: [1, {$ifNull: ['$a', 0]}]}]}", "{x: '$o.n', y: {$multiply: ['$a', '$b']}}",
        "{$cond: [{$and: ['$a', {$gt: ['$b', 0]}]}, {$divide: ['$b', '$a']}, '$l']}",
        "{$switch: {branches: [{case: '$b', then: 1}, {case: '$a', then: 2}], default: '$c'}}",
        "{$map: {input: '$l', in: {$add: ['$$this', '$a']}}}"}) {
    const Expr expr(view(OwnedValue::parse(text)));
    const HeldBatch held(expr.paths(), documents.elements());
    RowList some;
    for (const Batch::Row row : held.batch().rows) some.addIf(documents[row]["a"] != 0, row);
    Arena arena;
    const ValueColumn results = expr.evaluate(held.batch().only(some.rows()), arena);
    for (const size_t row : some.rows()) CHECK(results[row] == expr.evaluate(Document(documents[row]), arena));
  }
}

TEST_CASE("a large product comes in bounded tables, in order") {
  std::vector<int> numbers(100);
  for (size_t i = 0; i < numbers.size(); ++i) numbers[i] = static_cast<int>(i);
  const OwnedValue list = numbers;
  const OwnedValue documents = array({object({}), object({{"a", list}, {"b", list}})});
  RowSelector selector(parseSyntax("f(a[] * 100 + b[])").children, {});
  CHECK(selector.loopCount() == 2);
  int next = 0;
  bool inOrder = true;
  selector.select(HeldBatch(selector.paths(), documents.elements()).batch(), [&](const RowSelector::Rows& rows) {
    CHECK(rows.count <= Batch::kMostRows);
    for (size_t row = 0; row < rows.count; ++row) inOrder &= rows.column(0)[row] == next++ && rows.sources[row] == 1;
  });
  CHECK(inOrder);
  CHECK(next == 10'000);
}

TEST_CASE("a predicate holds if it does for any element") {
  const char* documents = "[{t: ['a', 'a'], n: 0}, {t: [], n: 2}, {t: ['b'], n: null}]";
  CHECK(kept("t[] == 'a'", documents) == "0");
  CHECK(kept("t[] == 'a' || n > 1", documents) == "01");
  CHECK(kept("!('a' in t)", documents) == "12");
  CHECK(kept("!(n > 1)", documents) == "0");
  CHECK_THROWS_WITH(kept("n", documents), doctest::Contains("expected true or false"));
}

TEST_CASE("a path that a predicate compares with null is optional") {
  CHECK(kept("e == null", "[{}]") == "0");
  CHECK(kept("e != null && e > 1 && e.code > 1", "[{}]").empty());
  CHECK(kept("e != null && e.cdoe > 1", "[{e: {code: 2}}]") == " e.cdoe");
  CHECK(kept("n > 5 && stat != 'x'", "[{n: 1}]") == " stat");
}

TEST_CASE("loops that give no rows can be interrupted") {
  const std::stop_source stop;
  Execution execution;
  execution.stop = stop.get_token();
  const Interrupt interrupt(execution);
  Predicate predicate(parseSyntax("try(sum(a[] * b[])) < 0"), {});
  predicate.obey(&interrupt);
  const OwnedValue documents = OwnedValue::parse("[{a: [1], b: [2]}]");
  const HeldBatch held(predicate.paths(), documents.elements());
  CHECK(predicate.narrow(held.batch()).empty());
  stop.request_stop();
  CHECK_THROWS_WITH(Predicate(predicate).narrow(held.batch()), doctest::Contains("cancelled"));
}

TEST_CASE("texts of JSON that are read together stay apart") {
  const std::vector<std::string> odd = {
      "{\"a\":",         "1}",    "[\"", "\"]", "{} {}",       "[1]]",
      "{a: 1}",          " [2] ", "3",   "",    "[\"\\n\"]\n", R"({"$date":"2024-01-01"})",
      R"({"a":1,"a":2})"};
  const Syntax call = parseSyntax("f(try(json(this)))");
  for (const std::string& first : odd) {
    for (const std::string& second : odd) {
      std::vector<Value> texts(10, R"({"a":[1,"x"]})");
      texts[4] = first;
      texts[5] = second;
      CHECK(selectInBatch(call.children, {}, texts) == selectOneByOne(call.children, {}, texts));
    }
  }
}
