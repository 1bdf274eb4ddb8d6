#include <doctest/doctest.h>

#include <algorithm>
#include <map>
#include <string>
#include <type_traits>
#include <vector>

#include "api/map_reduce.hpp"
#include "api/steps.hpp"
#include "engine/plan/optimizer.hpp"
#include "functors/rank_selection.hpp"
#include "mapfold/mapfold.hpp"
#include "support/random_values.hpp"
#include "support/reading.hpp"
#include "value/number/rational.hpp"

using namespace mapfold;

static_assert(!std::is_convertible_v<OwnedValue, Value> && !std::is_convertible_v<std::string, Value>);
static_assert(!std::is_assignable_v<Value&, OwnedValue> && !std::is_assignable_v<Value&, std::string>);
static_assert(std::is_convertible_v<OwnedValue&, Value> && std::is_convertible_v<const std::string&, Value>);

namespace {

std::string spelt(const PathSet& paths) {
  std::vector<std::string> parts;
  for (const PathSet::Branch& branch : paths.branches()) parts.push_back(branch.name + spelt(branch.inner));
  return paths.isAll() ? "" : concat('(', joined(parts, " "), ')');
}

std::string pathsOf(Map map, Reduce reduce, const Options& options = {}) {
  const Job job = mapReduceJob(JobSpec::of(std::move(map), std::move(reduce), options));
  return spelt(optimized(job.plan, Wanted()).scan.paths);
}

/// The job's lines or its error, which must be the same with little memory, small chunks and several threads.
std::string run(const std::string& content, const Map& map, const Reduce& reduce, Options options = {}) {
  const testing::MemoryFile file(content);
  std::vector<std::string> outputs;
  for (const Execution& execution : {Execution{.threads = 1},
                                     {.threads = 3, .memory = 64 << 10, .chunkBytes = 300},
                                     {.threads = 2, .chunkBytes = 5000}}) {
    std::string& output = outputs.emplace_back();
    options.execution = execution;
    options.out = Out::lines([&](std::string_view text) { output += text; });
    try {
      Collection::files({file.path()}).mapReduce(map, reduce, options);
    } catch (const Error& error) {
      output = error.what();
      if (output.starts_with(file.path())) output.replace(0, file.path().size(), "in");
    }
    REQUIRE(output == outputs.front());
  }
  return outputs.front();
}

}  // namespace

TEST_CASE("a plan reads only the paths of its parts") {
  CHECK(pathsOf("emit(sec, marks)", "max") == "(marks sec)");
  CHECK(pathsOf("emit(a.b)", "{n: count, top: arg_max(c, a.d)}", {.query = {{"e.f", 1}}, .sort = {{"g", 1}}}) ==
        "(a(b d) c e(f) g)");
  CHECK(pathsOf("words(body)", "sum", {.query = "items[].qty > 1"}) == "(body items)");
  CHECK(pathsOf(reads({"user.login", "`a.b`"}, [](const Document&, Emitter&) {}), "count") == "(a.b user(login))");
  CHECK(pathsOf([](const Document&, Emitter&) {}, "count").empty());
}

TEST_CASE("a functor that declares its paths cannot read another") {
  const std::string content = R"({"a": {"b": 1, "c": 2}, "d": 3})";
  const auto emitting = [](OwnedValue (*pick)(Value)) {
    return reads({"a.b", "coalesce(gone, null)"}, [pick](const Document& doc, Emitter& emit) { emit(pick(doc)); });
  };
  CHECK(run(content, emitting([](Value doc) {
              return array({doc["a"]["b"], doc["gone"]["x"]});
            }),
            "sum(d)") == "{\"_id\":[1,null],\"value\":3}\n");
  for (const Options& options : {Options{}, {.query = "d == 3 && a.c == 2"}, {.sort = {{"d", 1}}, .limit = 1}}) {
    CHECK(run(content, emitting([](Value doc) -> OwnedValue { return doc["d"]; }), "count", options) ==
          "in:1: map: it reads the field d, which is not among the paths that it declares");
    CHECK(run(content, emitting([](Value doc) -> OwnedValue { return doc.at("a.c"); }), "count", options)
              .find("field c") != std::string::npos);
    CHECK(run(content, emitting([](Value doc) -> OwnedValue { return doc["a"].size(); }), "count", options)
              .find("all of an object") != std::string::npos);
  }
}

TEST_CASE("an embedder's error names his option") {
  CHECK(run("{a: 1}", "emit(a)", "count", {.query = {{"zzz", 1}}}) ==
        "the path zzz of Options::query is not in the one document. map = \"fields()\" lists the paths, and "
        "Options::lenient allows a missing one");
  CHECK(run("{a: 1}", "emit(a)", "count", {.query = {{"zzz", 1}}, .lenient = true}).empty());
}

TEST_CASE("reducers with arguments agree with their definitions, whichever kind of map feeds them") {
  testing::RandomJson random(31);
  struct Row {
    size_t id, name, by;
  };
  std::map<size_t, std::vector<Row>> groups;
  std::string content;
  for (size_t id = 0; id < 1500; ++id) {
    const size_t key = random.below(id % 2 == 0 ? 3 : 200);
    const Row row = groups[key].emplace_back(Row{id, random.below(4), random.below(20)});
    content += concat("{\"k\":", key, ",\"id\":", id, ",\"name\":", row.name, ",\"by\":", row.by, ",\"list\":[1,",
                      row.by, "]}\n");
  }
  std::string wanted;
  for (auto& [key, rows] : groups) {
    std::map<size_t, std::vector<std::string>> idsByName;
    size_t total = 0;
    for (const Row& row : rows) {
      idsByName[row.name].push_back(concat(row.id));
      total += 1 + row.by;
    }
    std::vector<std::string> names;
    names.reserve(idsByName.size());
    for (const auto& [name, ids] : idsByName)
      names.push_back(concat('"', name, R"(":{"n":)", ids.size(), R"(,"ids":[)", joined(ids, ","), "]}"));
    const auto high = std::ranges::count_if(rows, [](const Row& row) { return row.by >= 10; });
    const size_t least = std::ranges::min_element(rows, {}, &Row::by)->id;
    std::ranges::stable_sort(rows, std::greater(), &Row::by);
    std::vector<std::string> top;
    for (size_t i = 0; i < std::min<size_t>(3, rows.size()); ++i) top.push_back(concat(rows[i].id));
    wanted +=
        concat(R"({"_id":)", key, R"(,"value":{"n":)", rows.size(), R"(,"high":)", high, R"(,"total":)", total,
               R"(,"least":)", least, R"(,"top":[)", joined(top, ","), R"(],"names":{)", joined(names, ","), "}}}\n");
  }
  for (const Map& map :
       {Map("emit(k)"), Map("emit(k, this)"), reads({"k"}, [](const Document&doc, Emitter&emit) { emit(doc["k"]); })}) {
    CHECK(run(content, map,
              "{n: count, high: count(by >= 10), total: sum(list[]), least: arg_min(id, by), top: top(3, id, by), "
              "names: pivot(name, {n: count, ids: push(id)})}") == wanted);
  }
}

TEST_CASE("a pivot keeps a name whose values were all dropped, and refuses two names with one spelling") {
  CHECK(run("{m: 'a', v: 1}\n{m: 'a', v: 1.0}\n{m: 'b', v: 1}\n{m: null}", "emit(0)", "pivot(m, count_distinct(v))") ==
        "{\"_id\":0,\"value\":{\"null\":0,\"a\":1,\"b\":1}}\n");
  CHECK(run("{m: 1}\n{m: '1'}", "emit(0)", "pivot(m, count)").find("text(...)") != std::string::npos);
}

TEST_CASE("the first failing document is named, whichever part of a batch fails") {
  const auto content = [](const char* second, const char* third) {
    return concat("{a: 1, b: 1}\n", second, '\n', third);
  };
  const char* badA = "{a: 'x', b: 1}";
  const char* badB = "{a: 1, b: 'x'}";
  for (const char* reduce : {"{a: sum(a), b: sum(b)}", "{a: median(a), b: sum(b)}", "{a: sum(a * 2), b: sum(b)}"}) {
    CHECK(run(content(badA, badB), "emit(0)", reduce).starts_with("in:2: "));
    CHECK(run(content(badB, badA), "emit(0)", reduce).starts_with("in:2: "));
  }
  CHECK(run(content(badB, badA), "emit(0, b)", "sum", {.query = "a > 0"}).starts_with("in:2: reduce"));
  CHECK(run(content(badA, badB), "emit(0, b)", "sum", {.query = "a > 0"}).starts_with("in:2: Options::query"));
}

TEST_CASE("results pass through having, order, top and select") {
  std::string content;
  for (int i = 0; i < 3000; ++i) content += concat("{\"k\":", i % 1000, ",\"v\":", i % 1000 % 7, "}\n");
  CHECK(run(content, "emit(k, v)", "sum",
            {.having = "value < 18", .order = {{"value", -1}}, .top = {3}, .select = "[_id, value]"}) ==
        "[5,15]\n[12,15]\n[19,15]\n");
}

TEST_CASE("keys that are all new at first, and then repeat, are counted rightly") {
  constexpr int kKeys = 300'000;
  const Map map = [](const Document&, Emitter& emit) {
    for (int i = 0; i < 3 * kKeys; ++i) emit(i % kKeys);
  };
  const Response response =
      Collection::of(Json::array({Json::object()})).mapReduce(map, "count", {.having = "value == 3"});
  CHECK(response.counts.reduce == kKeys);
  CHECK(response.counts.output == kKeys);
}

TEST_CASE("selection finds the numbers that a sort would") {
  testing::RandomJson random(32);
  for (const size_t range : {size_t{3}, size_t{1000}, size_t{1} << 40}) {
    std::vector<Value> numbers(40'000);
    for (Value& number : numbers)
      number = random.below(9) == 0 ? Value(static_cast<double>(random.below(range))) : Value(random.below(range));
    std::vector<double> sorted(numbers.size());
    std::ranges::transform(numbers, sorted.begin(), &Value::asDouble);
    std::ranges::sort(sorted);
    for (const size_t rank : {size_t{0}, random.below(40'000), random.below(40'000), size_t{39'999}}) {
      const auto [low, high] = numbersAtRank(Values(numbers), rank);
      CHECK(low == sorted[rank]);
      CHECK(high == sorted[std::min<size_t>(rank + 1, 39'999)]);
    }
  }
}

TEST_CASE("sums of doubles of any size, and of their squares, are exact") {
  testing::RandomJson random(33);
  for (const size_t spread : {size_t{4}, size_t{80}, size_t{900}}) {
    std::array<Sum, 2> sums;
    Sum squares;
    mpq_class total;
    mpq_class totalSquares;
    for (int i = 0; i < 2000; ++i) {
      const double number = std::ldexp(static_cast<double>(random.below(size_t{1} << 53)) - 0x1p52,
                                       static_cast<int>(random.below(spread) - spread / 2) - 50);
      sums[i % 2].add(number);
      squares.addSquareOf(number);
      total += number;
      totalSquares += mpq_class(number) * number;
    }
    Sum restored;
    restored.load(view(sums[1].save()));
    sums[0].merge(restored);
    CHECK(Sum(sums[0]).finish() == roundToDouble(total));
    CHECK(squares.finish() == roundToDouble(totalSquares));
  }
}
