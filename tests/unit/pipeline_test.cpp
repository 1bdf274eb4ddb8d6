#include <doctest/doctest.h>

#include <random>

#include "api/aggregate.hpp"
#include "api/collection_state.hpp"
#include "support/reading.hpp"

using namespace mapfold;

namespace {

const std::vector<Execution> kPipelineExecutions = {
    {.threads = 1},
    {.threads = 3, .chunkBytes = 211},
    {.threads = 1, .memory = 64 << 10, .chunkBytes = 20'000},
    {.threads = 3, .memory = 64 << 10, .chunkBytes = 700},
};

std::string randomLines(size_t count, unsigned seed) {
  std::mt19937 rng(seed);
  std::string lines;
  for (size_t id = 0; id < count; ++id) {
    const std::vector<std::string> keys = {concat(rng() % 150), concat(rng() % 150, ".0"),
                                           concat("\"k", rng() % 9, '"'), "null",
                                           concat('[', rng() % 150, ',', rng() % 150, ']')};
    lines += concat("{\"_id\":", id, ",\"x\":", rng() % 1000, "e", rng() % 12, ",\"k\":", keys[rng() % keys.size()],
                    ",\"n\":", rng() % 100, ",\"o\":{\"z\":", rng() % 3, ",\"a\":[{\"v\":", rng() % 5, "},", rng() % 5,
                    "]},\"pad\":\"", std::string(rng() % 90, 'p'), "\"}\n");
  }
  return lines;
}

/// `other` is the name of a collection with other documents. With `whole`, the input has all paths whatever is read.
std::string run(std::string_view stages, const Execution& execution, bool whole = false) {
  static const testing::MemoryFile kInput(randomLines(600, 1));
  static const testing::MemoryFile kOther(randomLines(500, 2));
  const auto open = [&](const testing::MemoryFile& file) {
    const Collection files = Collection::files({file.path()});
    return dataOf((whole ? files.find() : files));
  };
  std::string lines;
  pipelineJob(view(OwnedValue::parse(stages)),
              {.execution = execution, .read = [&](const std::string&, const std::string&) { return open(kOther); }},
              Output{Output::Encoding::TypedJsonLines, [&](std::string_view text, uint64_t) { lines += text; }})
      .run(open(kInput));
  return lines;
}

std::string runEveryWay(std::string_view stages) {
  INFO(stages);
  std::string first = run(stages, {.threads = 1}, true);
  REQUIRE(!first.empty());
  for (const Execution& execution : kPipelineExecutions) REQUIRE((run(stages, execution) == first));
  return first;
}

}  // namespace

TEST_CASE("a pipeline gives the same bytes with any threads, memory and paths read") {
  for (
      const char* stages : {
          R"([{$group: {_id: "$k", s: {$sum: "$x"}, m: {$avg: "$x"}, d: {$stdDevSamp: "$x"}, f: {$first: "$pad"},
                         l: {$last: "$k"}, lo: {$min: "$k"}, all: {$push: "$o"}, set: {$addToSet: "$n"}}}])",
          R"([{$group: {_id: {z: "$o.z", none: "$o.a.v"}, t: {$topN: {n: 3, sortBy: {n: 1}, output: "$_id"}},
                         b: {$bottom: {sortBy: {n: 1}, output: "$_id"}}, l: {$lastN: {n: {$add: ["$z", 1]}, input: "$_id"}},
                         p: {$percentile: {input: "$x", p: [0.1, 0.9], method: "approximate"}}, o: {$mergeObjects: "$o"}}}])",
          R"([{$project: {"o.a.v": 1, "o.w": "$n", n: 1}}, {$unwind: "$o.a"}, {$sortByCount: "$o.a"}])",
          R"([{$set: {"o.a.w": "$k", n: "$x"}}, {$unset: "o.z"}, {$sort: {n: -1}}, {$skip: 5}, {$limit: 90}, {$project: {o: 1}}])",
          R"([{$lookup: {from: "other", localField: "k", foreignField: "k", as: "m"}}, {$project: {m: {n: 1, _id: 1}}}])",
          R"([{$lookup: {from: "other", localField: "n", foreignField: "n", as: "m", pipeline: [{$sort: {x: 1}}, {$limit: 2}]}},
               {$project: {ids: "$m._id"}}])",
          R"([{$limit: 9}, {$lookup: {from: "other", pipeline: [], as: "m"}}, {$unwind: "$m"}, {$project: {p: "$m.pad"}}])",
          R"([{$unionWith: "other"}, {$unionWith: {coll: "other", pipeline: [{$count: "n"}]}}, {$project: {n: 1}}])",
          R"([{$facet: {all: [{$unset: "x"}], some: [{$bucket: {groupBy: "$n", boundaries: [0, 9, 100]}}]}}])",
          R"([{$setWindowFields: {partitionBy: "$o.z", sortBy: {n: 1}, output: {r: {$rank: {}},
               s: {$sum: "$x", window: {range: [-20, 5]}}, p: {$push: "$_id", window: {documents: [-1, 1]}}}}}])",
      }) {
    runEveryWay(stages);
  }
}

TEST_CASE("a lookup by hashes finds what a test of every pair does") {
  const auto lookup = [](std::string_view test) {
    return runEveryWay(
        concat(R"([{$limit: 60}, {$lookup: {from: "other", let: {k: "$k", n: "$n"}, as: "m", pipeline: [)",
               "{$match: {$expr: ", test, R"(}}]}}, {$project: {ids: "$m._id"}}])"));
  };
  for (const char* test :
       {R"({$eq: ["$k", "$$k"]})", R"({$and: [{$eq: ["$$n", "$n"]}, {$eq: [{$type: "$k"}, {$type: "$$k"}]}]})",
        R"({$in: ["$$k", ["$k", "$n"]]})", R"({$in: ["$k", ["$$k", "$$n"]]})",
        R"({$and: [{$isArray: "$k"}, {$in: ["$$n", "$k"]}]})",
        R"({$and: [{$isArray: "$$k"}, {$in: ["$n", "$$k"]}]})"}) {
    CHECK((lookup(test) == lookup(concat("{$not: {$not: ", test, "}}"))));
  }
}

TEST_CASE("a wide window gives what its documents give one by one") {
  const std::string window = "window: {documents: [-170, 45]}";
  const std::string folded = runEveryWay(concat(R"([{$setWindowFields: {sortBy: {n: 1}, output: {s: {$sum: "$x", )",
                                                window, R"(}, f: {$first: "$_id", )", window, R"(}, m: {$max: "$x", )",
                                                window, R"(}}}}, {$project: {s: "$s", f: "$f", m: "$m"}}])"));
  const std::string listed =
      run(concat(R"([{$setWindowFields: {sortBy: {n: 1}, output: {all: {$push: "$$ROOT", )", window,
                 R"(}}}}, {$project: {s: {$sum: "$all.x"}, f: {$first: "$all._id"}, m: {$max: "$all.x"}}}])"),
          {});
  CHECK((folded == listed));
}

TEST_CASE("a sort by _id after a group is dropped only where it changes nothing") {
  for (const char* key : {"\"$n\"", "\"$k\"", "{k: \"$k\"}"}) {
    const std::string group = concat("[{$group: {_id: ", key, "}}, ");
    CHECK((runEveryWay(group + "{$sort: {_id: 1}}]") == run(group + "{$set: {}}, {$sort: {_id: 1}}]", {})));
  }
}

TEST_CASE("a window that starts empty") {
  const Collection points =
      Collection::of(parseJson("[{k: 1, t: 0}, {k: 1, t: 2}, {k: 1, t: 4}, {k: 2, t: 1}, {k: 2, t: 3}]"));
  const Response response = points.aggregate(R"([{$setWindowFields: {partitionBy: "$k", sortBy: {t: 1}, output: {
      area: {$integral: {input: "$t"}, window: {documents: [-2, -1]}}}}}, {$group: {_id: null, all: {$push: "$area"}}}])");
  CHECK(response.results.toJson()[0]["all"] == parseJson("[null, 0, 2, null, 0]"));
}

TEST_CASE("Collection::aggregate") {
  const Collection marks =
      Collection::of(parseJson("[{sec: 'A', marks: 80}, {sec: 'B', marks: 99}, {sec: 'A', marks: 90}]"));
  Registry registry;
  registry.addReduce({"spread", "", ""}, [](Value /*key*/, const Values& values) {
    const auto [low, high] = std::minmax_element(values.begin(), values.end());
    return high->asInt() - low->asInt();
  });
  const Response response = marks.aggregate(
      parseJson(
          "[{$group: {_id: '$sec', s: {$functor: {name: 'spread', input: {$multiply: ['$marks', '$$scale']}}}}}]"),
      {.let = {{"scale", 2}}, .registry = &registry});
  CHECK(response.results.toJson().dump() == R"([{"_id":"A","s":20},{"_id":"B","s":0}])");
  CHECK(response.counts.output == 2);
  CHECK_THROWS_WITH(marks.aggregate("[{$sort: {mark: 1}}]"), doctest::Contains("did you mean marks?"));
  CHECK(marks.aggregate("[{$sort: {mark: 1}}]", {.lenient = true}).counts.output == 3);
}
