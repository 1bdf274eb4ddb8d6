#include <doctest/doctest.h>

#include <random>

#include "mapfold/database.hpp"
#include "mapfold/join.hpp"

using namespace mapfold;

namespace {

Collection sales() {
  return Collection::ofLines(
      R"({"shop": "a", "n": 1} {"shop": "b", "n": 5} {"shop": "a", "n": 2} {"shop": "c", "n": 3})");
}

}  // namespace

TEST_CASE("a later step takes C++ functors, with the job's scope and counters") {
  const Map bySize = [](const Document& total, Emitter& emit) {
    emit.count("shops", 1);
    emit(total["value"].asInt() * emit.scope()["times"].asInt(), total["_id"]);
  };
  const Response response = sales().mapReduce(
      "emit(shop, n)", "sum", {.scope = {{"times", 10}}, .then = {{.map = bySize, .reduce = reducers::push()}}});
  CHECK(response.results.toJson() == Json::parse(R"([{"_id": 30, "value": ["a", "c"]}, {"_id": 50, "value": ["b"]}])"));
  CHECK(response.counters.at("shops") == 3);
}

TEST_CASE("an error in a later step keeps its place, its cause and the functor's exception") {
  const Map failing = [](const Document& sale, Emitter& /*emit*/) {
    if (sale["n"].asInt() == 5) throw std::out_of_range("too many");
  };
  try {
    sales().count({.then = {{.map = failing, .reduce = "count"}}});
    FAIL("it ran");
  } catch (const Error& error) {
    CHECK(std::string(error.what()).starts_with(error.place() + ": step 2: "));
    CHECK(error.place().starts_with("memory:"));
    CHECK(error.cause() == "too many");
    CHECK_THROWS_AS(std::rethrow_if_nested(error), std::out_of_range);
  }
}

TEST_CASE("a window call runs a registered reducer, with the job's scope") {
  Registry registry;
  registry.addReduce("scaled", [](Value /*key*/, const Values& values, Context& context) {
    return static_cast<int64_t>(values.size()) * context.scope()["times"].asInt();
  });
  const FindOptions options{.select = "running(scaled(n), 2)", .scope = {{"times", 3}}, .registry = &registry};
  CHECK(sales().find(options).toJson() == Json{3, 6, 6, 6});
}

TEST_CASE("windows, samples and joins that stream are the same in pieces of any size") {
  std::mt19937 random(29);
  Json rows = Json::array();
  for (int id = 0; id < 600; ++id)
    rows.push_back({{"id", id}, {"k", random() % 2 * (random() % 90)}, {"v", random() % 50}});
  const auto run = [&](const Execution& execution) {
    CollectionBuilder builder("rows", execution);
    for (const Json& row : rows) builder.add(row);
    const Collection input = builder.finish();
    Json all;
    for (const char* select :
         {"[id, rank(), lag(text(v), 7), running(first(id), 9), running(avg(v))]", "[id, over(set(v)), lead(v)]"}) {
      for (const uint64_t limit : {0, 3})
        all.push_back(
            input.find({.sort = "desc(v)", .limit = limit, .execution = execution, .per = "k", .select = select})
                .toJson());
    }
    all.push_back(input.find({.execution = execution, .sample = {40, 1}}).toJson());
    all.push_back(join(input, input, {.on = "id", .rightOn = "v * 3", .kind = JoinKind::Anti, .execution = execution})
                      .results.toJson());
    all.push_back(
        join(input, input,
             {.on = "k", .rightOn = "v", .then = {{.reduce = "sum(left.id * right.k)"}}, .execution = execution})
            .results.toJson());
    return all;
  };
  const Json whole = run({.threads = 1});
  CHECK((run({.threads = 3, .chunkBytes = 97}) == whole));
  CHECK((run({.threads = 3, .memory = 64 << 10, .chunkBytes = 300}) == whole));
}
