#include "query/mongo/filter.hpp"

#include <doctest/doctest.h>

#include <string>
#include <vector>

#include "base/text.hpp"

using namespace mapfold;

namespace {

bool matches(const Value& query, const Value& document) {
  Arena scratch;
  return Filter(query).matches(Document(document), scratch);
}

/// A 1 for each document of the array that the query matches, and a 0 for each other.
std::string hits(std::string_view query, std::string_view documents) {
  const OwnedValue list = OwnedValue::parse(documents);
  std::string marks;
  for (const Value document : list.elements()) marks += matches(view(OwnedValue::parse(query)), document) ? '1' : '0';
  return marks;
}

bool refuses(std::string_view query, std::string_view part) {
  const OwnedValue parsed = OwnedValue::parse(query);
  try {
    const Filter filter(parsed);
  } catch (const Error& error) {
    INFO(error.what());
    CHECK(error.kind() == Error::Kind::Usage);
    return std::string_view(error.what()).find(part) != std::string_view::npos;
  }
  return false;
}

}  // namespace

TEST_CASE("no query matches everything") {
  CHECK(Filter(Value()).matchesAll());
  CHECK(Filter(view(OwnedValue::parse("{}"))).matchesAll());
  CHECK(hits("{}", "[{}, 1]") == "11");
}

TEST_CASE("a filter keeps its own copy of the query") {
  const Filter filter(
      view(OwnedValue::parse("{a: {$in: ['some long text here', [1]]}, b: {$gt: 'x'}, $expr: {$eq: ['$b', 'y']}}")));
  const OwnedValue document = OwnedValue::parse("{a: 'some long text here', b: 'y'}");
  Arena scratch;
  CHECK(filter.matches(Document(document), scratch));
}

TEST_CASE("comparisons stay within a type") {
  const char* documents = "[{a: 1}, {a: 2.5}, {a: NumberDecimal('3')}, {a: '2'}, {a: NaN}, {a: null}, {}, {a: [0, 9]}]";
  CHECK(hits("{a: {$gt: 1}}", documents) == "01100001");
  CHECK(hits("{a: {$lte: 2.5}}", documents) == "11000001");
  CHECK(hits("{a: {$gte: NaN}}", documents) == "00001000");
  CHECK(hits("{a: {$ne: 1}}", documents) == "01111111");
  CHECK(hits("{a: {$gt: MinKey}}", documents) == "11111111");
  CHECK(hits("{a: {$gt: 9007199254740992.0}}", "[{a: 9007199254740993}, {a: 9007199254740992}]") == "10");
}

TEST_CASE("null matches missing but not undefined") {
  const char* documents = "[{}, {a: null}, {a: undefined}, {a: []}, {a: [null]}]";
  CHECK(hits("{a: null}", documents) == "11001");
  CHECK(hits("{a: {$in: [null]}}", documents) == "11001");
  CHECK(hits("{a: {$exists: true}}", documents) == "01111");
  CHECK(hits("{a: {$type: ['null', 6]}}", documents) == "01101");
  CHECK(hits("{'a.b': null}", "[{a: 1}, {a: [1]}, {a: [{}]}, {a: []}]") == "1010");
}

TEST_CASE("paths go through arrays, by element and by index") {
  CHECK(hits("{'a.b': 'x'}", "[{a: {b: 'x'}}, {a: [{b: 'y'}, {b: ['x']}]}, {a: [[{b: 'x'}]]}, {'a.b': 'x'}]") ==
        "1100");
  CHECK(hits("{'a.0': 1}", "[{a: [1]}, {a: {0: 1}}, {a: [5, {0: 1}]}, {a: [[1]]}, {a: [2, 1]}]") == "11100");
  CHECK(hits("{'a.0.b': 1}", "[{a: [{b: 1}]}, {a: [[{b: 1}]]}, {a: [{}, {b: 1}]}]") == "110");
  CHECK(hits("{'0': 'Ada'}", "[['Ada', 'Bo'], ['Bo', 'Ada'], 'Ada']") == "100");
}

TEST_CASE("array operators") {
  const char* documents = "[{a: [1, 9]}, {a: [5]}, {a: 5}, {a: [[5]]}, {a: [{b: 5}]}]";
  CHECK(hits("{a: {$gt: 2, $lt: 8}}", documents) == "11100");
  CHECK(hits("{a: {$elemMatch: {$gt: 2, $lt: 8}}}", documents) == "01000");
  CHECK(hits("{a: {$elemMatch: {b: 5}}}", documents) == "00001");
  CHECK(hits("{a: {$all: [9, 1]}}", documents) == "10000");
  CHECK(hits("{a: {$all: []}}", documents) == "00000");
  CHECK(hits("{a: {$size: 1}}", documents) == "01011");
  CHECK(hits("{a: {$elemMatch: {$regex: '^X', $options: 'i'}}}", "[{a: ['xy']}, {a: 'xy'}]") == "10");
}

TEST_CASE("$in finds just its members, whatever its size") {
  for (const int count : {1, 8, 9, 1000}) {
    std::vector<OwnedValue> members;
    for (int i = count; i-- > 0;) members.insert(members.end(), {OwnedValue(2 * i), OwnedValue(concat(2 * i))});
    const Filter filter(view(object({{"a", object({{"$in", OwnedValue(members)}})}})));
    Arena scratch;
    for (int i = 0; i <= 2 * count; ++i) {
      const bool member = i % 2 == 0 && i < 2 * count;
      CHECK(filter.matches(Document(view(object({{"a", i * 1.0}}))), scratch) == member);
      CHECK(filter.matches(Document(view(object({{"a", concat(i)}}))), scratch) == member);
    }
  }
}

TEST_CASE("$mod and the bit tests") {
  CHECK(hits("{a: {$mod: [2, 1]}}", "[{a: 3}, {a: 3.9}, {a: -3}, {a: '3'}, {a: Infinity}]") == "11000");
  CHECK(hits("{a: {$mod: [-1, 0]}}", "[{a: -9223372036854775808}]") == "1");
  CHECK(hits("{a: {$bitsAllSet: [1, 200]}}", "[{a: -1}, {a: 2}, {a: HexData(0, 'ff')}]") == "100");
  CHECK(hits("{a: {$bitsAnyClear: 3}}", "[{a: 3}, {a: 1.0}, {a: 1.5}, {a: HexData(0, '')}]") == "0101");
}

TEST_CASE("regular expressions") {
  CHECK(hits("{a: /^É.$/i}", "[{a: 'é日'}, {a: ['x', 'Éa']}, {a: /^É.$/i}, {a: 'ea'}, {a: ''}]") == "11100");
  CHECK(hits("{a: {$nin: [/^x/, 1]}}", "[{a: 'xy'}, {a: 'y'}, {}]") == "011");
  // Too deep for the stack of compiled code.
  CHECK(matches(view(OwnedValue::parse("{a: /^(a|b)*$/}")), object({{"a", std::string(100'000, 'a')}})));
  const OwnedValue longText = object({{"a", std::string(100'000, 'x') + "12z"}});
  CHECK(matches(view(OwnedValue::parse("{a: /^(x|y)*(?>(?:[0-9]|z)+)$/}")), longText));
  CHECK(!matches(view(OwnedValue::parse("{a: /^(x|y)*(?>1|12)z$/}")), longText));
  CHECK(hits("{a: /(*NOTEMPTY)x*/}", "[{a: 'axb'}, {a: 'ab'}]") == "10");
  CHECK(hits("{a: /(*NO_JIT)(*NOTEMPTY_ATSTART)^x?/}", "[{a: 'xb'}, {a: 'ab'}]") == "10");
}

TEST_CASE("a search that gives up is an error, not a mismatch") {
  CHECK_THROWS_WITH(matches(view(OwnedValue::parse("{a: /^(a+)+$/}")), object({{"a", std::string(60, 'a') + '!'}})),
                    doctest::Contains("gave up"));
}

TEST_CASE("other clauses guard $expr wherever they stand") {
  CHECK(hits("{$expr: {$size: '$a'}, a: {$type: 'array'}}", "[{a: [1]}, {a: 1}]") == "10");
  CHECK(hits("{$or: [{$expr: {$size: '$a'}}, {a: 1}]}", "[{a: []}, {a: 1}]") == "01");
}

TEST_CASE("what is lacking or malformed is refused by name") {
  CHECK(refuses("{$where: 'true'}", "$where is not allowed here"));
  CHECK(refuses("{$text: {$search: 'a'}}", "$text is not supported"));
  CHECK(refuses("{a: {$geoWithin: {}}}", "$geoWithin is not supported"));
  CHECK(refuses("{a: {$exist: 1}}", "did you mean $exists"));
  CHECK(refuses("{$gt: 1}", "must stand under a field"));
  CHECK(refuses("{a: {$or: []}}", "cannot stand under a field"));
  CHECK(refuses("{a: {$gt: 1, b: 2}}", "field b among operators"));
  CHECK(refuses("{a: {$in: 1}}", "$in needs an array"));
  CHECK(refuses("{a: undefined}", "undefined"));
  CHECK(refuses("{a: /a/g}", "no option g"));
  CHECK(refuses("{a: {$regex: '('}}", "malformed"));
  CHECK(refuses("{a: {$type: 'text'}}", "names no type"));
  CHECK(refuses("{a: {$elemMatch: {$expr: true}}}", "inside $elemMatch"));
  CHECK(refuses("[1]", "must be an object"));
}
