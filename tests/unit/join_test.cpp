#include "mapfold/join.hpp"

#include <doctest/doctest.h>

#include <algorithm>

#include "support/random_values.hpp"
#include "support/reading.hpp"

using namespace mapfold;

namespace {

const std::vector<Execution> kJoinExecutions = {
    {.threads = 1},
    {.threads = 3, .chunkBytes = 97},
    {.threads = 1, .memory = 64 << 10, .chunkBytes = 20'000},
    {.threads = 3, .memory = 64 << 10, .chunkBytes = 300},
};

using Lines = std::vector<std::string>;

/// The printed results, which must be the same in every execution.
std::string joinEveryWay(const Lines& left, const Lines& right, JoinOptions options) {
  const testing::MemoryFile leftFile(joined(left, "\n"));
  const testing::MemoryFile rightFile(joined(right, "\n"));
  Lines outputs;
  for (const Execution& execution : kJoinExecutions) {
    std::string& output = outputs.emplace_back();
    options.execution = execution;
    options.out = Out::lines([&](std::string_view text) { output += text; });
    join(Collection::files({leftFile.path()}), Collection::files({rightFile.path()}), options);
    REQUIRE((output == outputs.front()));
  }
  return outputs.front();
}

struct Pair {
  OwnedValue key;
  OwnedValue sides;
};

/// Nested loops on the field k, then a stable sort.
std::vector<Pair> joinNaively(const Lines& leftLines, const Lines& rightLines, JoinKind kind) {
  const OwnedValue lefts = OwnedValue::parse('[' + joined(leftLines, ",") + ']');
  const OwnedValue rights = OwnedValue::parse('[' + joined(rightLines, ",") + ']');
  std::vector<Pair> pairs;
  const auto add = [&](Value key, Value left, Value right) {
    pairs.push_back({key.isNull() ? Value(nullptr) : key, object({{"left", left}, {"right", right}})});
  };
  std::vector<bool> matchedRights(rights.size());
  for (const Value left : lefts.elements()) {
    const size_t before = pairs.size();
    for (size_t i = 0; i < rights.size(); ++i) {
      if (left["k"].isNull() || left["k"] != rights[i]["k"]) continue;
      add(left["k"], left, rights[i]);
      matchedRights[i] = true;
    }
    if (pairs.size() == before && (kind == JoinKind::Left || kind == JoinKind::Full)) add(left["k"], left, nullptr);
  }
  for (size_t i = 0; i < rights.size(); ++i) {
    if (!matchedRights[i] && (kind == JoinKind::Right || kind == JoinKind::Full))
      add(rights[i]["k"], nullptr, rights[i]);
  }
  std::stable_sort(pairs.begin(), pairs.end(), [](const Pair& a, const Pair& b) { return a.key < b.key; });
  return pairs;
}

void checkAgainstNaive(const Lines& left, const Lines& right, JoinKind kind) {
  const std::vector<Pair> expected = joinNaively(left, right, kind);
  const std::string output = joinEveryWay(left, right, {.on = "k", .kind = kind});
  const std::vector<std::string_view> lines = split(output, '\n');
  REQUIRE(lines.size() == expected.size() + 1);
  for (size_t i = 0; i < expected.size(); ++i) {
    REQUIRE(OwnedValue::parse(lines[i])["_id"] == expected[i].key);
    REQUIRE(lines[i].ends_with(concat("\"value\":", expected[i].sides.toString(), '}')));
  }
}

}  // namespace

TEST_CASE("each kind of join agrees with nested loops, at any thread count, chunk size and memory limit") {
  testing::RandomJson random(5);
  const auto documents = [&random] {
    Lines lines;
    for (int n = 0; n < 300; ++n) {
      lines.push_back(concat("{\"n\":", n, random.below(10) == 0 ? "" : ",\"k\":" + random.value(1), '}'));
    }
    return lines;
  };
  for (const JoinKind kind : {JoinKind::Inner, JoinKind::Left, JoinKind::Right, JoinKind::Full}) {
    const Lines left = documents();
    checkAgainstNaive(left, documents(), kind);
    checkAgainstNaive(left, {}, kind);
    checkAgainstNaive({}, left, kind);
  }
}

TEST_CASE("one key may outgrow the memory limit on both sides") {
  Lines hot;
  for (int n = 0; n < 40; ++n) hot.push_back(concat(R"({"k":1,"n":)", n, R"(,"pad":")", std::string(2000, 'x'), "\"}"));
  checkAgainstNaive(hot, hot, JoinKind::Inner);
}

TEST_CASE("a join's results and inputs can be other jobs'") {
  const Collection sales = Collection::of(parseJson("[{shop: 1, n: 2}, {shop: 2, n: 5}, {shop: 1, n: 1}]"));
  const Collection shops = Collection::of(parseJson("[{id: 1, city: 'Lyon'}, {id: 2, city: 'Lyon'}, {id: 3}]"));
  const Response pairs = join(sales.mapReduce("emit(shop, n)", "sum").results, shops, {.on = "_id", .rightOn = "id"});
  CHECK(pairs.toJson()["counts"].dump() == R"({"input":5,"emit":5,"reduce":3,"output":2})");
  CHECK(pairs.results.mapReduce("emit(value.right.city, value.left.value)", "sum").results.toJson().dump() ==
        R"([{"_id":"Lyon","value":8}])");
  CHECK_THROWS_WITH(join(sales, shops, {.on = "shop", .out = Out::merge("pairs")}), doctest::Contains("keys repeat"));
}

TEST_CASE("a join can be cancelled while it writes one key") {
  const testing::MemoryFile file(joined(Lines(2000, "{\"k\":1}"), "\n"));
  const Collection same = Collection::files({file.path()});
  std::stop_source stop;
  int writes = 0;
  const Out out = Out::lines([&](std::string_view /*lines*/) { ++writes, stop.request_stop(); });
  CHECK_THROWS_WITH(join(same, same, {.on = "k", .out = out, .execution = {.stop = stop.get_token()}}),
                    "the job was cancelled");
  CHECK(writes == 1);
}
