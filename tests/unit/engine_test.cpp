#include <doctest/doctest.h>

#include <algorithm>
#include <map>
#include <set>
#include <thread>

#include "mapfold/mapfold.hpp"
#include "support/random_values.hpp"
#include "support/reading.hpp"
#include "value/number/rational.hpp"

using namespace mapfold;

namespace {

const std::vector<Execution> kExecutions = {
    {.threads = 1},
    {.threads = 2, .chunkBytes = 97},
    {.threads = 5, .chunkBytes = 1000},
    {.threads = 1, .memory = 64 << 10, .chunkBytes = 20'000},
    {.threads = 3, .memory = 64 << 10, .chunkBytes = 300},
    {.threads = 2, .memory = 1 << 20, .chunkBytes = 4096},
};

/// The bytes of a job, or its error, which must be the same in every execution.
std::string runEveryWay(const std::string& content, const Map& map, const Reduce& reduce, Options options = {}) {
  const testing::MemoryFile file(content);
  std::vector<std::string> outputs;
  for (const Execution& execution : kExecutions) {
    std::string& output = outputs.emplace_back();
    options.execution = execution;
    options.out = Out::lines([&](std::string_view text) { output += text; });
    try {
      Collection::files({file.path()}).mapReduce(map, reduce, options);
    } catch (const Error& error) {
      output = error.what();
      if (output.starts_with(file.path())) output.replace(0, file.path().size(), "in");
    }
    CAPTURE(outputs.size());
    REQUIRE(output == outputs.front());
  }
  return outputs.front();
}

using Group = std::vector<OwnedValue>;

Group present(const Group& documents, const char* field) {
  Group values;
  for (const Value document : documents) {
    if (!document[field].isNull()) values.emplace_back(document[field]);
  }
  return values;
}

/// The naive engine: every reducer, from its definition, on one key's documents in input order.
OwnedValue reduceNaively(const Group& documents) {
  const Group values = present(documents, "v");
  const std::set<OwnedValue> distinct(values.begin(), values.end());
  Group numbers = present(documents, "x");
  std::stable_sort(numbers.begin(), numbers.end());
  mpq_class total;
  for (const Value number : numbers) total += toRational(number);
  const size_t count = numbers.size();
  const auto ifAny = [](const Group& group, const auto& get) {
    return group.empty() ? OwnedValue(nullptr) : OwnedValue(get());
  };
  return object({{"n", documents.size()},
                 {"sum", roundToDouble(total)},
                 {"avg", ifAny(numbers, [&] { return roundToDouble(total / count); })},
                 {"min", ifAny(numbers, [&] { return numbers.front(); })},
                 {"max", ifAny(numbers, [&] { return numbers.back(); })},
                 {"median", ifAny(numbers,
                                  [&] {
                                    return roundToDouble(
                                        (toRational(numbers[(count - 1) / 2]) + toRational(numbers[count / 2])) / 2);
                                  })},
                 {"first", ifAny(values, [&] { return values.front(); })},
                 {"last", ifAny(values, [&] { return values.back(); })},
                 {"push", OwnedValue(values)},
                 {"set", OwnedValue(Group(distinct.begin(), distinct.end()))},
                 {"distinct", distinct.size()}});
}

std::string randomCollection(testing::RandomJson& random, size_t documents, size_t keys) {
  std::vector<std::string> keyTexts(keys);
  for (std::string& key : keyTexts) key = random.value();
  std::string content;
  for (size_t i = 0; i < documents; ++i) {
    const std::string real =
        concat(random.below(1000), '.', random.below(100), 'e', static_cast<int>(random.below(40)) - 20);
    content += concat("{\"i\":", i, ",\"k\":", random.oneOf(keyTexts), ",\"v\":", random.value(),
                      ",\"x\":", random.below(9) == 0 ? "null" : real, ",\"n\":", random.number(), "}\n");
  }
  return content;
}

Group parseLines(std::string_view text) {
  Group documents;
  for (const std::string_view line : split(text, '\n')) {
    if (!line.empty()) documents.push_back(OwnedValue::parse(line));
  }
  return documents;
}

std::string numberedLines(size_t count, const std::map<size_t, std::string>& exceptions = {}) {
  std::string content;
  for (size_t line = 1; line <= count; ++line) {
    content +=
        exceptions.contains(line) ? exceptions.at(line) + "\n" : concat("{\"k\":", line % 3, ",\"v\":", line, "}\n");
  }
  return content;
}

}  // namespace

TEST_CASE("the engine agrees with a naive one, at any thread count, chunk size and memory limit") {
  for (uint64_t seed = 0; seed < 6; ++seed) {
    CAPTURE(seed);
    testing::RandomJson random(seed);
    const std::string content = randomCollection(random, 1200, seed % 3 == 0 ? 2 : seed % 3 == 1 ? 30 : 900);
    std::map<OwnedValue, Group> groups;
    for (const OwnedValue& document : parseLines(content)) groups[document["k"]].push_back(document);

    const Group results = parseLines(runEveryWay(
        content,
        "emit(k, {sum: x, avg: x, min: x, max: x, median: x, first: v, last: v, push: v, set: v, distinct: v})",
        "{n: count, sum: sum, avg: avg, min: min, max: max, median: median, first: first, last: last, push: push, set: "
        "set, distinct: count_distinct}"));
    REQUIRE(results.size() == groups.size());
    auto result = results.begin();
    for (const auto& [key, documents] : groups) {
      REQUIRE((*result)["_id"] == key);
      REQUIRE((*result++)["value"] == reduceNaively(documents));
    }
  }
}

TEST_CASE("each reducer alone gives the same bytes in every execution, for numbers of all types") {
  testing::RandomJson random(7);
  const std::string content = randomCollection(random, 1500, 400);
  for (const char* reducer : {"count", "sum", "min", "max", "avg", "stddev", "percentile(33.3)", "first", "last",
                              "push", "set", "count_distinct"}) {
    CAPTURE(reducer);
    CHECK(runEveryWay(content, "emit(k, n)", reducer).starts_with("{\"_id\":"));
  }
}

TEST_CASE("sort, limit and top agree with a stable sort") {
  testing::RandomJson random(8);
  const std::string content = randomCollection(random, 1500, 5);
  Group documents = parseLines(content);
  std::stable_sort(documents.begin(), documents.end(), [](Value left, Value right) { return left["n"] > right["n"]; });
  for (const size_t limit : {1, 40, 1500}) {
    const Group order = present(Group(documents.begin(), documents.begin() + static_cast<ptrdiff_t>(limit)), "i");
    const Group sorted =
        parseLines(runEveryWay(content, "emit(null, i)", "push", {.sort = {{"n", -1}}, .limit = limit}));
    CHECK(sorted.at(0)["value"] == OwnedValue(order));
    CHECK(present(parseLines(runEveryWay(content, "emit(i, n)", "first", {.top = {limit}})), "_id") == order);
  }
}

TEST_CASE("many keys come out sorted, through merges of merged spills") {
  const auto spread = [](const Document& document, Emitter& emit) {
    for (int64_t i = 0; i < 400; ++i)
      emit(concat("https://example.org/", (document["v"].asInt() * 400 + i) * 7919 % 30'011));
  };
  const Group results = parseLines(runEveryWay(numberedLines(150), spread, "sum"));
  REQUIRE(results.size() == 30'011);
  int64_t total = 0;
  for (const Value result : results) total += result["value"].asInt();
  CHECK(total == 60'000);
  CHECK(std::is_sorted(results.begin(), results.end()));
}

TEST_CASE("keys that are mostly new give the same bytes from partitions as from one table") {
  testing::RandomJson random(5);
  std::string content;
  for (size_t i = 0; i < 6000; ++i) {
    const size_t id = random.below(20) == 0 ? 0 : random.below(9000);
    // Some stretches have only what fits a record.
    const bool isOdd = i % 1500 > 1000 && random.below(30) == 0;
    const std::string key =
        id % 3 == 0 ? concat(id, isOdd ? ".0" : "") : concat('"', std::string(isOdd ? 200 : id % 40, 'k'), id, '"');
    const std::string plain = random.oneOf(std::vector<std::string>{"null", "-7", "300", "5000000000", "0.1", "1e300"});
    content += concat("{\"k\":", key, ",\"v\":", isOdd ? random.number() : plain, ",\"n\":", random.below(50), "}\n");
  }
  for (const char* reduce :
       {"sum(v)", "max(v)", "{n: count, mean: avg(v), low: min(n)}", "last(v)", "count_distinct(n)"}) {
    CAPTURE(reduce);
    CHECK(parseLines(runEveryWay(content, "emit(k)", reduce)).size() > 4000);
  }
  CHECK(parseLines(runEveryWay(content, "emit(k, n)", "sum", {.top = {30}})).size() == 30);
}

TEST_CASE("a list reducer gets every value in input order, and may keep them, also past the memory limit") {
  bool spilled = false;
  const auto inspect = [&spilled](Value /*key*/, const Values& values) {
    spilled = spilled || !values.fitsInMemory();
    Value previous;
    int64_t inOrder = 0;
    for (const Value value : values) inOrder += std::exchange(previous, value)["v"] < value["v"] ? 1 : 0;
    return array({values.size(), inOrder, values[0]["v"]});
  };
  CHECK(runEveryWay(numberedLines(5000), "emit(null, this)", inspect) == "{\"_id\":null,\"value\":[5000,5000,1]}\n");
  CHECK(spilled);
}

TEST_CASE("lists keep input order where the workers' stretches overlap, whether keys come back or not") {
  testing::RandomJson random(11);
  std::string content;
  std::map<size_t, std::string> lists;
  for (size_t i = 0; i < 9000; ++i) {
    // Few keys, then only new ones, then both. Some values fill a segment at once.
    const size_t key = i < 3000 || (i > 6000 && i % 2 == 0) ? random.below(1 + random.below(60)) : i;
    const std::string value = random.below(40) == 0 ? concat('"', std::string(random.below(900), 'v'), '"') : concat(i);
    content += concat("{\"k\":", key, ",\"v\":", value, "}\n");
    lists[key] += concat(lists[key].empty() ? "" : ",", value);
  }
  std::string expected;
  for (const auto& [key, list] : lists) expected += concat("{\"_id\":", key, ",\"value\":[", list, "]}\n");
  // So that no worker gets all chunks.
  const auto yielding = [](const Document& document, Emitter& emit) {
    if (document["k"].asInt() % 16 == 0) std::this_thread::yield();
    emit(document["k"], document["v"]);
  };
  CHECK(runEveryWay(content, yielding, "push") == expected);
}

TEST_CASE("combine keeps input order") {
  const auto digits = [](const Document& document, Emitter& emit) {
    emit(nullptr, concat(document["v"].asInt() % 10));
  };
  const auto join = [](Value /*key*/, const Values& values) {
    std::string text;
    for (const Value value : values) text += value.asString();
    return text;
  };
  const std::string content = numberedLines(3000);
  CHECK(runEveryWay(content, digits, join, {.combine = true}) == runEveryWay(content, digits, join));
}

TEST_CASE("the error is that of the first bad document") {
  const std::string text = R"({"k":1,"v":"x"})";
  CHECK(runEveryWay(numberedLines(900, {{400, "{oops"}, {401, text}, {800, "]"}}), "emit(k, v)", "sum")
            .starts_with("in:400: "));
  CHECK(runEveryWay(numberedLines(900, {{400, R"({"k":1,"v":true})"}, {401, "{oops"}}), "emit(k, v)", "sum")
            .starts_with("in:400: reduce sum: "));
  CHECK(runEveryWay(numberedLines(900, {{700, text}, {850, text}}), "emit(k, v)", "max")
            .starts_with("in:700: reduce max: "));
  CHECK(runEveryWay(numberedLines(900, {{700, text}}), "emit(k, v)", "median").starts_with("in:700: reduce median: "));
  CHECK(runEveryWay(numberedLines(900, {{700, text}}), "emit(k, {a: v})", "{a: avg}", {.sort = {{"k", 1}}})
            .starts_with("in:700: reduce avg of the field a: "));
  CHECK(runEveryWay(numberedLines(900, {{11, "{oops"}}), "emit(null)", "count", {.limit = 10}) ==
        "{\"_id\":null,\"value\":10}\n");
  CHECK(runEveryWay(numberedLines(900, {{10, "{oops"}}), "emit(null)", "count", {.limit = 10}).starts_with("in:10: "));
}

TEST_CASE("a functor cannot swallow a reducer's error") {
  const auto careless = [](const Document& document, Emitter& emit) {
    try {
      emit(document["k"], document["v"]);
    } catch (const std::exception&) {
      emit.count("ignored");
    }
  };
  CHECK(
      runEveryWay(numberedLines(900, {{5, R"({"k":1,"v":"x"})"}}), careless, "sum").starts_with("in:5: reduce sum: "));
}

TEST_CASE("a job can be cancelled, and reports its progress") {
  const std::string content = numberedLines(2000);
  const testing::MemoryFile file(content);
  std::stop_source source;
  Progress last;
  const auto stopHalfway = [&](const Progress& progress) {
    last = progress;
    if (progress.bytesRead > progress.totalBytes / 2) source.request_stop();
  };
  const Execution execution{.threads = 2, .chunkBytes = 500, .stop = source.get_token(), .progress = stopHalfway};
  CHECK_THROWS_WITH(Collection::files({file.path()}).mapReduce("emit(k)", "count", {.execution = execution}),
                    "the job was cancelled");
  CHECK(last.totalBytes == content.size());
  CHECK(last.bytesRead < content.size());
}

TEST_CASE("a file that shrinks while it is read is an error") {
  const testing::MemoryFile file(numberedLines(2000));
  const auto truncating = [&file](const Document& /*document*/, Emitter& /*emit*/) {
    std::filesystem::resize_file(file.path(), 5000);
  };
  CHECK_THROWS_WITH(
      Collection::files({file.path()}).mapReduce(truncating, "count", {.execution = {.threads = 2, .chunkBytes = 500}}),
      doctest::Contains("shrank"));
}
