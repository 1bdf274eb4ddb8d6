// Programs as the docs of 0.1 and 0.2 taught them. Never change one to make it compile: see CHANGELOG.md.
#include <doctest/doctest.h>

#include <algorithm>
#include <mapfold/mapfold.hpp>

using namespace mapfold;

namespace {

struct Above {
  double limit;
  Selector keyAndNumber;
  double bonus = 0;

  void begin(Emitter& emit) {
    if (emit.scope()["bonus"].exists()) bonus = emit.scope()["bonus"].asDouble();
  }
  void operator()(const Document& doc, Emitter& emit) {
    keyAndNumber.forEach(doc, [&](std::span<const Value> row) {
      if (row[1].isNull()) return;
      if (row[1].asDouble() + bonus > limit) return emit(row[0], row[1]);
      emit.count("too low");
    });
  }
  void end(Emitter& emit) const { keyAndNumber.reportPaths(emit); }
};

struct Spread {
  int64_t least = INT64_MAX, most = INT64_MIN;

  void add(Value value) { merge({value.asInt(), value.asInt()}); }
  void merge(const Spread& other) { *this = {std::min(least, other.least), std::max(most, other.most)}; }
  int64_t finish() const { return most - least; }
};

struct Earliest {
  static constexpr bool ordered = true;
  OwnedValue kept;
  Position position{UINT64_MAX, 0};

  void add(Value value, const Origin& origin) { merge({value, origin.position}); }
  void merge(const Earliest& other) {
    if (other.position < position) *this = other;
  }
  OwnedValue finish(Value key) const { return array({key, kept}); }
  OwnedValue save() const { return object({{"kept", kept}, {"at", array({position.piece, position.emit})}}); }
  void load(Value saved) {
    kept = saved["kept"];
    position = {static_cast<uint64_t>(saved.at("at.0").asInt()), static_cast<uint64_t>(saved.at("at.1").asInt())};
  }
  size_t heapBytes() const { return kept.heapBytes(); }
};

Collection marks() {
  return Collection::of(Json::parse(
      R"([{"sec":"A","marks":80}, {"sec":"B","marks":99}, {"sec":"A","marks":90}, {"sec":"B","marks":70}])"));
}

std::string text(const Response& response) { return response.results.toJson().dump(); }

}  // namespace

TEST_CASE("registered functors of 0.1") {
  Registry registry;
  registry.addMap("grades", [](const Document& doc, Emitter& emit) {
    emit(doc["marks"].asInt() >= 90 ? "top" : "rest", doc["marks"]);
  });
  registry.addMap({"above", "Numbers over a limit", "above(90, sec, marks)"}, [](const Arguments& arguments) {
    arguments.expect(3, 3);
    return Above{arguments.constant(0).asDouble(), arguments.select(1)};
  });
  registry.addReduce("how_many", [](Value /*key*/, const Values& values) { return values.size(); });
  registry.addReduce("spread", Spread());
  registry.addReduce("earliest", Earliest());
  CHECK(text(marks().mapReduce("grades", "how_many", {.registry = &registry})) ==
        R"([{"_id":"rest","value":2},{"_id":"top","value":2}])");
  CHECK(text(marks().mapReduce("above(80, sec, marks)", "spread", {.scope = {{"bonus", 1}}, .registry = &registry})) ==
        R"([{"_id":"A","value":10},{"_id":"B","value":0}])");
  CHECK(text(marks().mapReduce("emit(sec, marks)", "earliest", {.registry = &registry})) ==
        R"([{"_id":"A","value":["A",80]},{"_id":"B","value":["B",99]}])");
}

TEST_CASE("values of 0.1, made of temporaries") {
  const auto map = [](const Document& doc, Emitter& emit) {
    emit(array({std::string("sec"), doc["sec"]}),
         {{"n", 1}, {"text", std::to_string(doc["marks"].asInt())}, {"inner", object({{"at", Value::date(0)}})}});
  };
  const auto reduce = [](Value /*key*/, const Values& values, Context& context) {
    context.count("keys");
    std::vector<std::string> texts;
    for (const Value value : values) texts.emplace_back(value["text"].asString());
    return texts;
  };
  const auto finalize = [](Value key, Value texts) { return object({{std::string(key[1].asString()), texts}}); };
  const Response response =
      marks().mapReduce(map, Reduce(reduce, {.order = ValueOrder::Sorted}), {.finalize = finalize});
  CHECK(text(response) ==
        R"([{"_id":["sec","A"],"value":{"A":["80","90"]}},{"_id":["sec","B"],"value":{"B":["70","99"]}}])");
  CHECK(response.counters.at("keys") == 2);
}

TEST_CASE("an embedding of 0.2") {
  const Response best = marks().mapReduce(
      reads({"sec", "marks"}, [](const Document& doc, Emitter& emit) { emit(doc["sec"], doc["marks"]); }),
      reducers::max(), {.query = {{"marks", {{"$gte", 80}}}}});
  const Collection pairs = join(marks(), best.results, {.on = "sec", .rightOn = "_id"}).results;
  const Reduce both = Reduce::fields({{"n", "count"}, {"gap", reducers::sum()}});
  CHECK(text(pairs.mapReduce("emit(_id, {gap: value.right.value - value.left.marks})", both)) ==
        R"([{"_id":"A","value":{"n":2,"gap":10}},{"_id":"B","value":{"n":2,"gap":29}}])");
  Sum sum;
  sum.add(view(OwnedValue::parse("0.5")));
  CHECK(sum.finish() == 0.5);
}
