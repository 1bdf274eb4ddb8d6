#include <doctest/doctest.h>

#include <cstdlib>
#include <fstream>
#include <thread>

#include "base/file.hpp"
#include "mapfold/mapfold.hpp"

using namespace mapfold;
namespace fs = std::filesystem;

namespace {

struct ScratchDatabase {
  ScratchDatabase() { db.collection("in").insert(parseJson("[{k: 'a', v: 1}, {k: 'b', v: 2}, {k: 'a', v: 3}]")); }
  ScratchDatabase(const ScratchDatabase&) = delete;
  ~ScratchDatabase() { fs::remove_all(db.folder()); }

  static fs::path makeFolder() {
    std::string path = fs::temp_directory_path() / "mapfold-test-XXXXXX";
    return ::mkdtemp(path.data());
  }
  std::string text(const std::string& file) const { return readWholeFile(db.folder() / file); }
  std::string documents(const std::string& name) const { return db.collection(name).toJson().dump(); }
  auto fileCount() const { return std::distance(fs::directory_iterator(db.folder()), {}); }

  Database db{makeFolder()};
};

int64_t addUp(Value /*key*/, const Values& values) {
  int64_t total = 0;
  for (const Value value : values) total += value.asInt();
  return total;
}

}  // namespace

TEST_CASE_FIXTURE(ScratchDatabase, "list, count, find, insert and drop") {
  const Collection in = db.collection("in");
  in.insert(parseJson("{k: 'c', v: NumberLong(5), at: ISODate('2024-01-01')}"));
  in.insert(parseJson("{k: 'd'}"));
  CHECK(in.count() == 5);
  CHECK(in.count({.query = parseJson("{v: {$type: 'long'}, at: {$type: 'date'}}")}) == 1);
  CHECK(in.find({.query = {{"k", "a"}}, .sort = {{"v", -1}}, .limit = 1}).toJson().dump() == R"([{"k":"a","v":3}])");
  CHECK_THROWS_AS(in.insert(Json::array({Json::object(), 5})), Error);
  CHECK(in.count() == 5);

  db.collection("system.other").insert(Json::array());
  CHECK((db.list() == std::vector<std::string>{"in", "system.other"}));
  CHECK(in.drop());
  CHECK(!in.drop());
  CHECK_THROWS_WITH(in.count(), doctest::Contains("no collection in"));
  CHECK(fileCount() == 1);
}

TEST_CASE_FIXTURE(ScratchDatabase, "insert refuses an _id that is taken, and then stores nothing") {
  std::ofstream(db.folder() / "list.json") << "[]";
  for (const std::string name : {"lines", "list"}) {
    const Collection collection = db.collection(name);
    for (const int id : {5, 3, 9, 4}) collection.insert({{"_id", id}});
    for (const char* taken : {"{_id: 3.0}", "[{_id: 10}, {_id: 9}]", "[{_id: 11}, {}, {_id: 11}]"})
      CHECK_THROWS_WITH(collection.insert(parseJson(taken)), doctest::Contains("twice, so nothing was inserted"));
    collection.insert(parseJson("[{}, {}, {_id: 1}]"));
    CHECK(collection.count() == 7);
  }
  db.collection("lines").insert({{"_id", 2}});
  std::ofstream(db.folder() / "lines.jsonl", std::ios::app) << "{_id: 20}\n";
  CHECK_THROWS_AS(db.collection("lines").insert({{"_id", 20}}), Error);
}

TEST_CASE_FIXTURE(ScratchDatabase, "Database::command runs steps of mapReduce, and no other command") {
  const std::string first = "{mapReduce: 'in', map: {$functor: 'emit(k, v)'}, reduce: {$functor: 'sum'}, out: 'sums'}";
  CHECK_THROWS_WITH(db.command(parseJson("[" + first + ", {drop: 'in'}]")), doctest::Contains("step 2"));
  CHECK(fileCount() == 1);
  const Response response = db.command(parseJson(
      "[" + first +
      ", {map: {$functor: 'emit(0, value)'}, reduce: {$functor: 'max'}, mapreduce: 'sums', out: {inline: 1}}]"));
  CHECK(response.results.toJson().dump() == R"([{"_id":0,"value":4}])");
}

TEST_CASE_FIXTURE(ScratchDatabase, "a name never reaches outside its folder") {
  for (const std::string& name : {std::string("../x"), std::string("/x"), std::string("a/b"), std::string(".."),
                                  std::string(), std::string("a\0b", 3)}) {
    CHECK_THROWS_AS(db.collection(name), Error);
    CHECK_THROWS_AS(db.collection("in").mapReduce("emit(k)", "count", {.out = Out::replace(name)}), Error);
  }
  CHECK(fileCount() == 1);
}

TEST_CASE_FIXTURE(ScratchDatabase, "the response of a stored result") {
  Json response = db.collection("in")
                      .mapReduce("emit(k, v)", reducers::max(), {.query = {{"v", {{"$gte", 2}}}}, .out = "best"})
                      .toJson();
  response["timeMillis"] = 0;
  CHECK(response.dump() ==
        R"({"result":"best","timeMillis":0,"counts":{"input":2,"emit":2,"reduce":2,"output":2},"counters":{},"ok":1})");
  CHECK(text("best.jsonl") == "{\"_id\":\"a\",\"value\":3}\n{\"_id\":\"b\",\"value\":2}\n");
}

TEST_CASE_FIXTURE(ScratchDatabase, "a throwing functor leaves the old collection") {
  const std::string before = "{\"_id\":\"b\",\"value\":100}\n";
  std::ofstream(db.folder() / "out.jsonl") << before;
  const auto badMap = [](const Document& document, Emitter& emit) {
    emit(document["k"], document["k"] == "b" ? throw 7 : 1);
  };
  const auto badReduce = [](Value key, const Values& values) {
    return key == "b" ? throw std::range_error("no") : values[0];
  };
  const auto badOnStored = [](Value key, const Values& values) {
    return values[0] == 100 ? throw std::range_error("no") : addUp(key, values);
  };
  const Collection in = db.collection("in");
  for (const Out& out : {Out::replace("out"), Out::merge("out"), Out::reduce("out"), Out("new")}) {
    CHECK_THROWS_WITH(in.mapReduce(badMap, "sum", {.out = out}), doctest::Contains("in.jsonl:2: map"));
    CHECK_THROWS_WITH(in.mapReduce("emit(k, v)", badReduce, {.out = out}), "key \"b\": reduce: no");
  }
  CHECK_THROWS_WITH(in.mapReduce("emit(k, v)", badOnStored, {.out = Out::reduce("out")}), "key \"b\": reduce: no");
  CHECK(text("out.jsonl") == before);
  CHECK(fileCount() == 2);
}

TEST_CASE_FIXTURE(ScratchDatabase, "out: reduce finalizes twice, as MongoDB does") {
  db.collection("out").insert(parseJson("[{_id: 'z', value: 7, note: NumberLong(1)}, {_id: 'a', value: 100}]"));
  const auto tenfold = [](Value /*key*/, Value total) { return total.asInt() * 10; };
  db.collection("in").mapReduce("emit(k, v)", addUp, {.finalize = tenfold, .out = Out::reduce("out")});
  CHECK(documents("out") == R"([{"_id":"a","value":1400},{"_id":"b","value":20},{"_id":"z","value":7,"note":1}])");
  CHECK(db.collection("out").count({.query = {{"note", {{"$type", "long"}}}}}) == 1);
}

TEST_CASE_FIXTURE(ScratchDatabase, "out: reduce refuses a list reducer that counts its values") {
  const auto size = [](Value /*key*/, const Values& values) { return values.size(); };
  const Collection in = db.collection("in");
  CHECK_THROWS_WITH(in.mapReduce("emit(k)", size, {.out = Out::reduce("out")}),
                    doctest::Contains("do not count values"));
  // With single values the mistake shows only in the second run.
  in.mapReduce("emit(v)", size, {.out = Out::reduce("out")});
  CHECK_THROWS_WITH(in.mapReduce("emit(v)", size, {.out = Out::reduce("out")}),
                    doctest::Contains("do not count values"));
}

TEST_CASE_FIXTURE(ScratchDatabase, "threads that write one collection take turns") {
  {
    std::vector<std::jthread> writers;
    writers.reserve(6);
    for (int i = 0; i < 6; ++i) {
      writers.emplace_back([this] { db.collection("in").mapReduce("emit(k, v)", "sum", {.out = Out::reduce("out")}); });
    }
  }
  CHECK(documents("out") == R"([{"_id":"a","value":24},{"_id":"b","value":12}])");
}

TEST_CASE_FIXTURE(ScratchDatabase, "what could not be read back is not stored") {
  const auto deep = [](const Document& /*document*/, Emitter& emit) {
    emit(1, OwnedValue::parse(std::string(500, '[') + std::string(500, ']')));
  };
  CHECK_THROWS_WITH(db.collection("in").mapReduce(deep, "first", {.out = "out"}), doctest::Contains("limit of 500"));
  CHECK(fileCount() == 1);
}
