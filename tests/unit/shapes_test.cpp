#include <doctest/doctest.h>

#include "input/json/indexed_parser.hpp"
#include "support/random_values.hpp"
#include "value/json/json_reader.hpp"

using namespace mapfold;

namespace {

/// Reads all documents with one fast reader, which so comes to know their names, and each with the slow one.
void requireSameReadings(const std::vector<std::string>& documents) {
  Arena arena;
  IndexedParser parser(arena);
  for (const std::string& json : documents) {
    CAPTURE(json);
    Buffer text;
    text.append(json);
    *text.room(1) = '\0';
    Value fast;
    REQUIRE(parser.index(text.view()));
    REQUIRE(parser.parse(fast));
    REQUIRE(fast.toString() == JsonReader(json, arena).readValue().toString());
  }
}

std::string objectOf(testing::RandomJson& random, const std::vector<std::string>& names, int depth) {
  std::string text = "{";
  for (size_t count = random.below(5), i = 0; i < count; ++i) {
    const size_t kind = depth > 0 ? random.below(4) : 3;
    const std::string value = kind < 2 ? objectOf(random, names, depth - 1) : random.text();
    text += concat(i == 0 ? "" : ",", '"', random.oneOf(names),
                   random.below(8) == 0 ? "\" :" : "\":", kind == 0 ? concat('[', value, ']') : value);
  }
  return text + '}';
}

}  // namespace

TEST_CASE("what a reader has met before does not change what it reads") {
  std::vector<std::string> pool = {"", "a", "b", "ab", "a:", "\\u0061", "a\\\"", "a\\\":", "é"};
  for (const size_t size : {12, 13, 14, 29, 30, 44, 45, 46}) {
    pool.emplace_back(size, 'x');
    pool.push_back(std::string(size - 1, 'x') + 'y');
  }
  testing::RandomJson random(21);
  for (int round = 0; round < 300; ++round) {
    std::vector<std::string> names(2 + random.below(4));
    for (std::string& name : names) name = random.oneOf(pool);
    std::vector<std::string> documents(40);
    for (std::string& document : documents) document = objectOf(random, names, 2);
    requireSameReadings(documents);
  }
}

TEST_CASE("a name repeats one that is known, after more names than can be known") {
  std::string fields;
  for (int i = 0; i < 1500; ++i) fields += concat("\"f", i, "\":", i, ',');
  requireSameReadings({concat('{', fields, R"("f3":0})"), concat('{', fields, R"("f1400":0})")});
}

TEST_CASE("a known name does not excuse a fault beside it") {
  for (const std::string_view bad : {R"({"a":1,"b"2})", R"({"a":1 "b":2})", R"({"a":1,"b":})", R"({"a":1,"b":2])",
                                     R"({"a"::1})", R"({"a":1,})", R"({"a":01})"}) {
    CAPTURE(bad);
    Buffer text;
    text.append(concat(R"({"a":1,"b":2})", bad));
    *text.room(1) = '\0';
    Arena arena;
    IndexedParser parser(arena);
    Value value;
    REQUIRE(parser.index(text.view()));
    REQUIRE(parser.parse(value));
    CHECK_FALSE(parser.parse(value));
  }
}
