#include <doctest/doctest.h>

#include <algorithm>

#include "support/random_values.hpp"
#include "support/scan_check.hpp"
#include "value/limits.hpp"

using namespace mapfold;
using testing::ScanCheck;

namespace {

PathSet pathsOf(const std::vector<std::string>& paths) {
  PathSet set;
  for (const std::string& path : paths) set.add(splitPath(path));
  return set;
}

/// Documents that share a few names and ways to place white space, so that their shapes recur.
class RandomDocuments {
 public:
  explicit RandomDocuments(uint64_t seed) : random(seed), names_(2 + random.below(5)) {
    for (std::string& name : names_) {
      name = random.oneOf({"a", "b", "c", "\\u0061", "", "é", "0", "$x", "\\u0024x", "a\\\":", std::string(27, 'x'),
                           std::string(28, 'x'), std::string(59, 'x'), std::string(60, 'x'), std::string(70, 'x')});
    }
    spaces_ = {random.oneOf({"", "", " ", "\n" + std::string(24, ' ')})};
    if (random.below(4) == 0) spaces_.emplace_back("\t");
  }

  PathSet paths() {
    PathSet set;
    for (size_t count = random.below(4); count > 0; --count) {
      Path path;
      for (size_t steps = 1 + random.below(3); steps > 0; --steps) {
        path.emplace_back(OwnedValue::parse(concat('"', random.oneOf(names_), '"')).asString());
      }
      set.add(path);
    }
    return random.below(10) == 0 ? PathSet::all() : set;
  }

  std::string container(bool isArray, int depth) {
    std::vector<std::string> members(random.below(4));
    for (std::string& member : members) {
      member = space();
      if (!isArray) member += concat('"', random.oneOf(names_), '"', space(), ':', space());
      const size_t kind = random.below(depth > 0 ? 6 : 3);
      member += kind >= 3 ? container(kind == 3, depth - 1) : random.value(0);
    }
    return concat(isArray ? '[' : '{', joined(members, ","), space(), isArray ? ']' : '}');
  }

  testing::RandomJson random;

 private:
  std::string space() { return random.oneOf(spaces_); }

  std::vector<std::string> names_;
  std::vector<std::string> spaces_;
};

/// Whether the scan takes the last document, once it knows the first. All ways to scan must agree.
bool accepts(const std::string& known, const std::string& last) {
  CAPTURE(last);
  std::vector<bool> answers;
  for (const PathSet& paths : {PathSet(), PathSet::all(), pathsOf({"a"}), pathsOf({"a.b"})}) {
    for (const InstructionSet set : testing::instructionSets()) {
      ScanCheck check(paths, set);
      for (int i = 0; i < 20; ++i) REQUIRE(check.differenceIn(known) == "");
      REQUIRE(check.accepted == 20);
      for (int i = 0; i < 2; ++i) REQUIRE(check.differenceIn(last) == "");
      answers.push_back(check.accepted == 22);
    }
  }
  REQUIRE(std::ranges::count(answers, answers[0]) == answers.size());
  return answers[0];
}

}  // namespace

TEST_CASE("the scan fills rows as the relaxed reader does, for any paths") {
  for (uint64_t seed = 0; seed < 400; ++seed) {
    CAPTURE(seed);
    RandomDocuments documents(seed);
    ScanCheck check(documents.paths(), testing::anyInstructionSet(seed / 3));
    std::string text;
    for (int i = 0; i < 150; ++i) text += documents.container(i % 50 == 49, 1 + static_cast<int>(seed % 3)) + '\n';
    REQUIRE(check.differenceIn(text) == "");
    REQUIRE(check.accepted == 150);
  }
}

TEST_CASE("one changed byte in a document of a known shape is read as the relaxed reader does, or refused") {
  constexpr std::string_view kBytes = "{}[],:\"\\ 019-+.eEau$\x0c\x1a";
  size_t refused = 0;
  for (uint64_t seed = 0; seed < 150; ++seed) {
    RandomDocuments documents(seed);
    ScanCheck check(documents.paths(), testing::anyInstructionSet(seed / 3));
    const std::string known = documents.container(false, 3);
    for (int i = 0; i < 200; ++i) {
      std::string changed = known;
      const size_t at = documents.random.below(known.size());
      changed.replace(at, i % 3 == 0 ? 0 : 1, i % 3 == 1 ? 0 : 1, kBytes[documents.random.below(kBytes.size())]);
      CAPTURE(changed);
      REQUIRE(check.differenceIn(concat(known, '\n', changed, '\n', known)) == "");
    }
    refused += check.refused;
  }
  CHECK(refused > 5000);
}

TEST_CASE("a change among many documents of one shape is read as the relaxed reader does, or refused") {
  constexpr std::string_view kBytes = "{}[],:\"\\ 019-.ea";
  for (uint64_t seed = 0; seed < 120; ++seed) {
    CAPTURE(seed);
    RandomDocuments documents(seed);
    ScanCheck check(documents.paths(), testing::anyInstructionSet(seed));
    const std::string known = documents.container(false, 3) + '\n';
    std::string text;
    for (int i = 0; i < 24; ++i) text += known;
    for (int i = 0; i < 20; ++i) {
      std::string changed = known;
      changed[documents.random.below(known.size())] = kBytes[documents.random.below(kBytes.size())];
      CAPTURE(changed);
      REQUIRE(check.differenceIn(i == 0 ? concat(text, text, text, text, text, text) : concat(text, changed, text)) ==
              "");
    }
    CHECK(check.accepted >= 144);
  }
}

TEST_CASE("documents of one shape may have values of any kind") {
  for (uint64_t seed = 0; seed < 30; ++seed) {
    testing::RandomJson random(seed);
    ScanCheck check(pathsOf({"a", "b.c", "b.d", "e"}), testing::anyInstructionSet(seed));
    const auto value = [&] {
      return random.below(50) == 0  ? random.value()
             : random.below(2) == 0 ? random.text()
                                    : concat(random.below(size_t{1} << random.below(64)));
    };
    std::string text;
    for (int i = 0; i < 300; ++i) {
      text += concat(R"({"b":{"d":0},"a":)", value(), R"(,"b":{"x":)", value(), R"(,"c":)", value(), "}}\n");
    }
    REQUIRE(check.differenceIn(text) == "");
    CHECK(check.accepted == 300);
  }
}

TEST_CASE("values that no one reads are validated") {
  const auto takes = [](const std::string& value) {
    return accepts(R"({"a":{"c":[1,1]},"z":1})", concat(R"({"a":{"c":[1,)", value, R"(]},"z":1})"));
  };
  for (const char* good : {"-0", "0.5 ", "1e308", "1e999", "1234567890123456789012345678901234", R"("\u00e9\/")",
                           "false", R"({"$oid":"0123456789abcdefABCDEF00"})", R"({"$date":"2024-02-29T23:59:59.999Z"})",
                           R"({"$numberInt":"2147483647"})", R"({"$numberLong":"-5"})", R"({"$oid":"x","b":1})",
                           R"({"$oid":"x","$oid":"0123456789abcdefABCDEF00"})"}) {
    CHECK(takes(good));
  }
  for (const char* bad : {"",
                          "01",
                          "-",
                          "-01",
                          "1.",
                          ".5",
                          "1.2.3",
                          "1e",
                          "1e99999",
                          "12345678901234567890123456789012345",
                          "1\"\"",
                          "tru",
                          "falsy",
                          "nulls",
                          R"("\x")",
                          R"("\u12g4")",
                          R"("\'")",
                          R"({"$oid":"0123456789abcdefABCDEF0g"})",
                          R"({"\u0024oid":"0"})",
                          R"({"$date":"2023-02-29T00:00:00Z"})",
                          R"({"$date":"2024-01-01T24:00:00.000Z"})",
                          R"({"$numberInt":"2147483648"})",
                          R"({"$numberLong":""})",
                          R"({"$numberLong":"9223372036854775808"})"}) {
    CHECK_FALSE(takes(bad));
  }
}

TEST_CASE("an escape is checked wherever it falls in a block") {
  for (size_t gap = 50; gap < 66; ++gap) {
    const auto takes = [gap](std::string_view escape) {
      return accepts("{}", concat(R"({"z":"\n)", std::string(gap, 'x'), escape, std::string(70, 'x'), "\"}"));
    };
    for (const char* good : {R"(\u00aF)", R"(\\)", R"(\\\\u)", R"(\")", R"(\b\f\r\t)"}) CHECK(takes(good));
    for (const char* bad : {R"(\u00a)", R"(\ux000)", R"(\\\)", R"(\a)", R"(\U0000)"}) CHECK_FALSE(takes(bad));
  }
}

TEST_CASE("the limit on nesting holds in fields that no one reads") {
  const auto nested = [](size_t depth, const char* core) {
    return concat(R"({"a":{"z":)", std::string(depth - 3, '['), core, std::string(depth - 3, ']'), "}}");
  };
  for (const char* core : {"[]", "{}", "[1]", R"({"b":1})", R"({"$numberInt":"1"})"}) {
    CHECK(accepts(nested(kMaxNesting, core), nested(kMaxNesting, core)));
    CHECK_FALSE(accepts(nested(kMaxNesting, core), nested(kMaxNesting + 1, core)));
  }
}

TEST_CASE("documents are read when there are more shapes than can be known") {
  ScanCheck check(pathsOf({"a.b", "z"}), bestInstructionSet());
  std::string fields;
  for (int i = 0; i < 2500; ++i) fields += concat("\"f", i, "\":[", i, "],");
  const std::string text = concat(R"({"z":0,"a":{"b":0,)", fields, R"("b":1},"z":2})");
  for (int i = 0; i < 120; ++i) REQUIRE(check.differenceIn(text) == "");
  CHECK(check.accepted == 120);
}
