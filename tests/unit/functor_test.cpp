// What C++ functors can do, and the mistakes in them that must be loud.
#include <doctest/doctest.h>

#include <algorithm>
#include <atomic>
#include <map>
#include <random>
#include <thread>
#include <unordered_set>

#include "base/text.hpp"
#include "mapfold/mapfold.hpp"

using namespace mapfold;
using doctest::Contains;

static_assert(!std::is_constructible_v<Field, std::string, int> && std::is_constructible_v<Field, std::string&, int>);
static_assert(!std::is_constructible_v<Field, const char*, OwnedValue>);
static_assert(!std::is_convertible_v<decltype(object({})["a"]), Value>);
static_assert(!std::is_convertible_v<decltype(Value::arrayOf(std::vector<Value>())), Value>);
template <class T>
concept Loops = requires(T value) {
  std::forward<T>(value).elements();
};
static_assert(Loops<OwnedValue&> && !Loops<OwnedValue>);

namespace {

const Execution kSmall{.threads = 3, .memory = 64 << 10, .chunkBytes = 500};

/// `{_id: n, k: n % 3, n, text}` for n from 0.
Collection numbers(int count, const Execution& execution = {}) {
  CollectionBuilder builder("numbers", execution);
  for (int n = 0; n < count; ++n) builder.add(object({{"_id", n}, {"k", n % 3}, {"n", n}, {"text", concat('t', n)}}));
  return builder.finish();
}

std::string linesOf(const Collection& collection) {
  std::string lines;
  collection.writeLines([&](std::string_view some) { lines += some; });
  return lines;
}

std::string lines(Map map, Reduce reduce, const Options& options = {}, int count = 9) {
  return linesOf(numbers(count).mapReduce(std::move(map), std::move(reduce), options).results);
}

enum class Fault { None, KeepsView, LosesInMerge, NeedsOrder, LosesInLoad, HidesPositions };

template <Fault F, bool IsSketch = false>
struct Faulty {
  static constexpr bool approximate = IsSketch;

  void add(Value value, const Origin& origin) {
    const auto weight = static_cast<int64_t>(F == Fault::HidesPositions ? origin.position.emit : 1);
    total = total * (F == Fault::NeedsOrder ? 2 : 1) + weight * value["n"].asInt();
    if constexpr (F == Fault::KeepsView) most = std::max(most, value["text"]);
  }
  void merge(const Faulty& other) {
    total = other.total + (F == Fault::LosesInMerge ? 0 : total);
    most = std::max(most, other.most);
  }
  OwnedValue finish() const { return array({total, most.exists() ? most : nullptr}); }
  Value save() const { return total; }
  void load(Value saved) { total = F == Fault::LosesInLoad ? 0 : saved.asInt(); }

  int64_t total = 0;
  Value most;
};

struct RoundedSum {
  void add(Value value) { total += value.asDouble() / 7; }
  void merge(const RoundedSum& other) { total += other.total; }
  double finish() const { return total; }

  double total = 0;
};

struct Row {
  int n = 0;
  std::string text;
};

void from_json(const Json& json, Row& row) {  // NOLINT(readability-identifier-naming)
  row = {json["n"], json["text"]};
}

void emitPairs(Value key, const Values& values, Emitter& emit) {
  for (size_t i = 1; i < values.size(); ++i) emit(key, std::pair(values[i - 1], values[i]));
}

}  // namespace

TEST_CASE("the trial names the member at fault") {
  const auto run = [](Reduce reduce) { return lines("emit(0, this)", std::move(reduce)); };
  CHECK(run(Faulty<Fault::None>()) == "{\"_id\":0,\"value\":[36,null]}\n");
  CHECK_THROWS_WITH(run(Faulty<Fault::KeepsView>()), Contains("add keeps a view"));
  CHECK_THROWS_WITH(run(Faulty<Fault::LosesInMerge>()), Contains("merge does not give"));
  CHECK_THROWS_WITH(run(Faulty<Fault::NeedsOrder>()), Contains("merge does not give"));
  CHECK_THROWS_WITH(run(Faulty<Fault::LosesInLoad>()), Contains("save and load"));
  CHECK_THROWS_WITH(run(Faulty<Fault::HidesPositions>()), Contains("ordered = true"));
  CHECK_THROWS_WITH(run(Faulty<Fault::KeepsView, true>()), Contains("add keeps a view"));
  CHECK(run(Faulty<Fault::LosesInMerge, true>()) == "{\"_id\":0,\"value\":[36,null]}\n");
  CHECK(numbers(500).mapReduce("emit(k, n)", RoundedSum()).counts.output == 3);
}

TEST_CASE("the trial also meets an accumulator among others, under a pivot, and in a pipeline") {
  Registry registry;
  registry.addReduce("lossy", Faulty<Fault::LosesInMerge>());
  for (const char* reduce : {"{a: count, b: lossy(this)}", "pivot(k, lossy(this))"})
    CHECK_THROWS_WITH(lines("emit(0)", reduce, {.registry = &registry}), Contains("merge does not give"));
  for (const char* stages : {"[{$group: {_id: 0, a: {$functor: {name: 'lossy', input: '$$ROOT'}}}}]",
                             "[{$setWindowFields: {output: {a: {$functor: {name: 'lossy', input: '$$ROOT'}}}}}]"})
    CHECK_THROWS_WITH(numbers(9).aggregate(stages, {.registry = &registry}), Contains("merge does not give"));
}

TEST_CASE("a declared path must be in some document") {
  const auto map = [](const Document& doc, Emitter& emit) { emit(0, doc["nn"]); };
  CHECK_THROWS_WITH(lines(reads({"nn"}, map), "sum"), Contains("did you mean n?"));
  CHECK(lines(reads({"coalesce(nn, null)"}, map), "sum") == "{\"_id\":0,\"value\":0}\n");
  CHECK(lines(reads({"nn"}, map), "sum", {.lenient = true}) == "{\"_id\":0,\"value\":0}\n");
}

TEST_CASE("a reducer that emits streams its results in its order") {
  CHECK(lines("emit(k, n)", emitPairs, {}, 7) ==
        "{\"_id\":0,\"value\":[0,3]}\n{\"_id\":0,\"value\":[3,6]}\n{\"_id\":1,\"value\":[1,4]}\n{\"_id\":2,\"value\":["
        "2,5]}\n");
  CHECK(
      (lines("emit(k, text)", emitPairs, {.execution = kSmall}, 5000) == lines("emit(k, text)", emitPairs, {}, 5000)));
  const auto second = [](Value /*key*/, Value pair) { return pair[1]; };
  CHECK(lines("emit(k, n)", emitPairs, {.finalize = second, .top = {1}}) == "{\"_id\":2,\"value\":8}\n");
  const auto negated = [](Value key, const Values& /*values*/, Emitter& emit) { emit(-key.asInt(), 1); };
  CHECK(lines("emit(k)", negated, {.order = {{"_id", 1}}}).starts_with("{\"_id\":-2,"));
  CHECK_THROWS_WITH(lines("emit(k, {a: n})", Reduce::fields({{"a", emitPairs}})), Contains("emits"));
  CHECK_THROWS_WITH(lines("emit(k, n)", emitPairs, {.out = Out::merge("never")}), Contains("only replace"));
}

TEST_CASE("an added call works in every expression") {
  Registry registry;
  registry.addCall("twice", [](Value n) { return 2 * n.asInt(); });
  registry.addCall("arity", [](std::span<const Value> all) { return all.size(); });
  CHECK(lines("emit(twice(k))", "sum(twice(n))",
              {.query = "twice(n) > 12",
               .having = "twice(_id) > 4",
               .select = "arity(value, 1, nothing == null)",
               .lenient = true,
               .registry = &registry}) == "3\n");
  CHECK(linesOf(numbers(3).find({.query = "twice(n) == 4", .select = "twice(n)", .registry = &registry})) == "4\n");
  const JoinOptions doubled{.on = "twice(n)", .rightOn = "n", .select = "twice(_id)", .registry = &registry};
  CHECK(linesOf(join(numbers(3), numbers(3), doubled).results) == "0\n4\n");
  CHECK_THROWS_WITH(lines("emit(twice(text))", "count", {.registry = &registry}), Contains("numbers:1: "));
  CHECK_THROWS_WITH(lines("emit(twice(n, n))", "count", {.registry = &registry}), Contains("argument"));
  CHECK_THROWS_AS(registry.addCall("year", [](Value n) { return n; }), Error);
}

TEST_CASE("standard types and builders make values") {
  using namespace std::chrono;
  CHECK(OwnedValue(std::tuple(1, "a", std::optional<int>(), std::pair(true, 0.5))).toString() ==
        R"([1,"a",null,[true,0.5]])");
  CHECK(OwnedValue(std::map<std::string, std::vector<int>>{{"b", {}}, {"a", {1}}}).toString() == R"({"a":[1],"b":[]})");
  CHECK(OwnedValue(std::map<int, int>{{1, 2}}).toString() == "[[1,2]]");
  CHECK(OwnedValue(std::unordered_set{3, 1, 2}).toString() == "[1,2,3]");
  CHECK(OwnedValue(sys_time<microseconds>(microseconds(-1))) == Value::date(-1));
  ObjectBuilder builder;
  for (int n = 0; n < 3; ++n) builder.set(std::to_string(n % 2), ArrayBuilder().add(std::to_string(n)));
  CHECK(OwnedValue(builder).toString() == R"({"0":["2"],"1":["1"]})");
  CHECK(numbers(3).as<Row>().at(2).text == "t2");
  CHECK(OwnedValue::parse("{a: [1]}").as<std::map<std::string, std::vector<int>>>().at("a").at(0) == 1);
  CHECK_THROWS_AS(Value("text").as<int>(), Error);
}

TEST_CASE("an error has its cause, its place, and the functor's own exception") {
  const auto map = [](const Document& doc, Emitter& /*emit*/) {
    if (doc["n"] == 4) throw std::out_of_range("too: far");
  };
  try {
    lines(map, "sum");
    FAIL("no error");
  } catch (const Error& error) {
    CHECK(error.place() == "numbers:5");
    CHECK(error.cause() == "too: far");
    CHECK_THROWS_AS(std::rethrow_if_nested(error), std::out_of_range);
  }
}

TEST_CASE("a collection in memory is built from lines, and finds a key") {
  CollectionBuilder builder("typed");
  builder.addLines("{\"_id\": 1.0, \"a\": 1}\n{\"_id\": [1]}\n{\"_id\": 1}\n{\"_id\": null}\n5");
  CHECK_THROWS_WITH(builder.addLines("{\"_id\": 7}\n{]"), Contains("typed:2: "));
  const Collection small = builder.finish();
  CHECK(small.knownSize() == 5);
  CHECK(small.lookup(1)["a"] == 1);
  CHECK(small.lookup(std::vector{1}).exists());
  CHECK(small.lookup(nullptr).toString() == R"({"_id":null})");
  CHECK(!small.lookup(7).exists());
  CHECK(Collection::ofLines("").knownSize() == 0);
  const Collection spilled = numbers(3000, kSmall);
  for (int n = 0; n < 3000; n += 7) REQUIRE(spilled.lookup(n)["text"] == concat('t', n));
}

TEST_CASE("progress covers input in memory, grouping and output") {
  Progress last;
  numbers(3000, kSmall)
      .mapReduce("emit(n)", "count",
                 {.execution = {.threads = 1, .progress = [&](const Progress& now) { last = now; }}});
  CHECK((last.totalBytes > 3000 && last.bytesRead == last.totalBytes));
  CHECK((last.totalParts > 0 && last.partsDone == last.totalParts));
  CHECK(last.documentsWritten == 3000);
}

TEST_CASE("jobs that share a budget stay within its threads") {
  SharedBudget budget({.threads = 2, .memory = 8 << 20, .jobs = 2});
  const Collection input = numbers(200, kSmall);
  std::atomic<int> running = 0;
  std::atomic<bool> passed = false;
  std::atomic<uint64_t> outputs = 0;
  const auto map = [&](const Document& doc, Emitter& emit) {
    if (++running > 2) passed = true;
    std::this_thread::sleep_for(std::chrono::microseconds(20));
    emit(doc["k"]);
    --running;
  };
  {
    std::vector<std::jthread> jobs(5);
    for (std::jthread& job : jobs)
      job = std::jthread(
          [&] { outputs += input.mapReduce(map, "count", {.execution = {.budget = &budget}}).counts.output; });
  }
  CHECK(!passed);
  CHECK(outputs == 15);

  // A job inside a callback cannot wait for the share of the job around it.
  const Execution all{.threads = 2, .budget = &budget};
  numbers(2).forEach([&](const Document&) { outputs += input.count({.execution = all}); }, {.execution = all});
  CHECK(outputs == 415);
}

TEST_CASE("a functor's text names no file") {
  CHECK_THROWS_WITH(lines("@/dev/null", "sum"), Contains("cannot be read from a file"));
}

TEST_CASE("emits that take no call give what the others give, however they are mixed") {
  // `variety` bounds the kinds of emit, so that the first runs fill whole batches with one.
  const auto mapWith = [](bool isQuick, uint64_t variety) {
    return [=](const Document& document, Emitter& emit) {
      const int64_t n = document["n"].asInt();
      std::mt19937_64 random(static_cast<uint64_t>(n));
      for (uint64_t count = variety == 1 ? 1 : random() % 4; count > 0; --count) {
        std::string text(random() % (variety == 1 ? 3 : 20), static_cast<char>('a' + n % 2));
        const Value key = variety > 2 && random() % 4 == 0 ? Value(n % 3 << 31) : Value(text);
        std::string name = "a";
        const auto give = [&](std::initializer_list<FieldArgument> fields) {
          isQuick ? emit(key, fields) : emit.emit(key, view(object(fields)));
        };
        switch (random() % variety) {
          case 0:
            give({{name, n}, {"b", -n}});
            break;
          case 1:
            give({{"b", n}, {name, 0.5}});
            break;
          case 2:
            give({{name, n}, {"b", document["text"]}, {"other", true}});
            break;
          case 3:
            give({{"b", nullptr}});
            break;
          case 4:
            give({{name, 1}, {name, 2}});
            break;
          default:
            isQuick ? emit(key, n) : emit.emit(key, n);
        }
        text.assign(text.size(), '!');
        name[0] = '!';
      }
    };
  };
  const Options lenient = {.lenient = true};
  for (const char* reduce : {"{a: sum, b: last, n: count}", "{b: push}", "push", "last"}) {
    for (const uint64_t variety : {1, 2, 5, 6}) {
      CAPTURE(reduce);
      CAPTURE(variety);
      CHECK(lines(mapWith(true, variety), reduce, lenient, 1500) ==
            lines(mapWith(false, variety), reduce, lenient, 1500));
    }
  }
}

TEST_CASE("a reducer's error names the document of an emit that took no call") {
  const auto map = [](const Document& document, Emitter& emit) {
    const int64_t n = document["n"].asInt();
    emit(document["k"], n == 300 ? Value(true) : Value(n));
  };
  CHECK_THROWS_WITH(lines(map, "sum", {}, 500), Contains("numbers:301"));
}
