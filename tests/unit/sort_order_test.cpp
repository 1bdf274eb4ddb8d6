#include "query/mongo/sort_order.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <string>
#include <vector>

using namespace mapfold;

namespace {

/// The documents' indexes, a digit each, in sorted order.
std::string order(std::string_view specification, std::string_view documents) {
  const SortOrder sort(view(OwnedValue::parse(specification)));
  const OwnedValue list = OwnedValue::parse(documents);
  std::vector<std::string> keys;
  for (const Value document : list.elements()) {
    Buffer key;
    key.append("kept");
    sort.appendKey(document, key);
    CHECK(key.view().starts_with("kept"));
    key.push(static_cast<char>('0' + keys.size()));
    keys.emplace_back(key.view());
  }
  std::sort(keys.begin(), keys.end());
  std::string indexes;
  for (const std::string& key : keys) indexes += key.back();
  return indexes;
}

}  // namespace

TEST_CASE("a sort follows BSON order, with missing as null") {
  const char* documents = "[{a: 'ab'}, {a: 2}, {a: null}, {a: 1.5}, {}, {a: 'a'}, {a: []}, {a: MinKey}]";
  CHECK(order("{a: 1}", documents) == "76243150");
  CHECK(order("{a: -1}", documents) == "05132467");
  CHECK(order("{a: 1, 'b.c': -1}", "[{a: 1, b: {c: 1}}, {a: 1.0, b: {c: 2}}, {a: 0, b: 5}]") == "210");
}

TEST_CASE("an array sorts by the element that comes first") {
  CHECK(order("{a: 1}", "[{a: 5}, {a: [9, 1]}, {a: [[0]]}]") == "102");
  CHECK(order("{a: -1}", "[{a: 5}, {a: [1, 9]}, {a: [[0]]}]") == "210");
  CHECK(order("{'a.b': 1}", "[{a: {b: 0}}, {a: [{b: 1}, 7]}]") == "10");
  CHECK(order("{k: 1, a: 1}", "[{k: 1, a: 2}, {k: 1, a: [1, 3]}, {k: 0, a: 9}]") == "210");
}

TEST_CASE("paths through one array move in step") {
  CHECK(order("{'a.x': 1, 'a.y': 1}", "[{a: [{x: 1, y: 9}, {x: 2, y: 0}]}, {a: [{x: 1, y: 5}]}]") == "10");
  CHECK(order("{a: 1, 'a.y': 1}", "[{a: [{y: 1}]}, {a: []}]") == "10");
}

TEST_CASE("a number in a path is an index") {
  CHECK(order("{'a.1': 1}", "[{a: [0, 5]}, {a: [9, 1]}, {a: [3]}, {a: [0, [0]]}]") == "2103");
  CHECK(order("{'1': 1}", "[['a', 'z'], ['z', 'a']]") == "10");
}

TEST_CASE("a document with no single place in the order is an error") {
  CHECK_THROWS_WITH(order("{a: 1, b: 1}", "[{a: [1], b: [2]}]"), doctest::Contains("parallel arrays"));
  CHECK_THROWS_WITH(order("{a: 1, b: 1}", "[{a: [], b: []}]"), doctest::Contains("parallel arrays"));
  CHECK_THROWS_WITH(order("{'a.0': 1}", "[{a: [5, {0: 1}]}]"), doctest::Contains("both an index"));
}

TEST_CASE("sort specifications") {
  CHECK(SortOrder(Value()).empty());
  CHECK(SortOrder(view(OwnedValue::parse("{$natural: 1}"))).empty());
  for (const char* text :
       {"[]", "{a: 0}", "{a: 'asc'}", "{'a..b': 1}", "{$a: 1}", "{$natural: -1}", "{a: {$meta: 'textScore'}}"}) {
    const OwnedValue specification = OwnedValue::parse(text);
    CHECK_THROWS_AS(SortOrder{specification}, Error);
  }
}
