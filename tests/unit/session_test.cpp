#include "mapfold/session.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <random>
#include <thread>

#include "base/scratch_folder.hpp"
#include "base/text.hpp"
#include "input/bytes/append_mark.hpp"
#include "value/bson.hpp"
#include "value/json/json_writer.hpp"

namespace mapfold {
namespace {

namespace fs = std::filesystem;

std::string typed(Value value) {
  Buffer text;
  appendJson(text, value, JsonStyle::KeepTypes);
  return std::string(text.view());
}

OwnedValue run(Session& session, const std::string& command) {
  return session.run("db", view(OwnedValue::parse(command)));
}

std::string documentsOf(Session& session, const std::string& name = "c") {
  const OwnedValue reply = run(session, concat("{find: '", name, "', batchSize: 100000}"));
  return typed(reply["ok"] == 1 ? reply.at("cursor.firstBatch") : reply["errmsg"]);
}

struct ScratchSession {
  SessionOptions options() const { return {.db = scratch.path(), .databaseName = "db", .syncEachWrite = false}; }
  void write(const std::string& name, std::string_view bytes) const { std::ofstream(scratch.path() / name) << bytes; }
  std::string read(const std::string& name) const { return readWholeFile(scratch.path() / name); }
  size_t fileCount() const { return std::distance(fs::directory_iterator(scratch.path()), {}); }

  ScratchFolder scratch{fs::temp_directory_path()};
  Session session{options()};
};

struct UpdateCase {
  const char* before;
  const char* query;
  const char* update;
  /// Or the code of the failure.
  const char* after;
};

// The answers are MongoDB 8.0's. Each case is an upsert.
constexpr auto kUpdates = std::to_array<UpdateCase>({
    {"z: 1", "", "{$set: {'b.10': 1, 'b.9': 2, a: 3}}", "z: 1, a: 3, b: {'9': 2, '10': 1}"},
    {"a: [1]", "", "{$set: {'a.3': 2}, $unset: {'a.0': 1, 'x.y': 1}}", "a: [null, null, null, 2]"},
    {"a: 2147483647, b: 2", "", "{$inc: {a: 1}, $mul: {b: 1.5, c: NumberLong(7)}}",
     "a: NumberLong(2147483648), b: 3.0, c: NumberLong(0)"},
    {"a: NumberLong('9223372036854775807')", "", "{$inc: {a: 1}}", "2"},
    {"a: 'x'", "", "{$inc: {a: 1}}", "14"},
    {"a: 1", "", "{$set: {'a.b': 1}}", "28"},
    {"", "", "{$set: {a: 1}, $inc: {'a.b': 1}}", "40"},
    {"", "", "{$set: {'a..b': 1}}", "56"},
    {"", "", "{$set: {_id: 2}}", "66"},
    {"", "", "{$sett: {a: 2}}", "9"},
    {"a: 1, b: 1", "", "{$min: {a: 1.0}, $max: {b: 'x'}, $setOnInsert: {c: 1}}", "a: 1, b: 'x'"},
    {"a: [{n: 2}, {n: 5}]", "", "{$push: {a: {$each: [{n: 3}], $sort: {n: -1}, $slice: 2}, b: [1]}}",
     "a: [{n: 5}, {n: 3}], b: [[1]]"},
    {"a: [1, 2]", "", "{$push: {a: {$each: [7], $position: -1}}, $addToSet: {b: {$each: [1, 1.0, 2]}}}",
     "a: [1, 7, 2], b: [1, 2]"},
    {"a: [1, 5, [6]], b: [{n: 1, m: 1}, 1], c: [1, 2]", "", "{$pull: {a: {$gt: 4}, b: {n: 1}}, $pop: {c: -1}}",
     "a: [1], b: [1], c: [2]"},
    {"a: {b: 1}, c: 2", "", "{$rename: {'a.b': 'd.e', x: 'y'}}", "a: {}, c: 2, d: {e: 1}"},
    {"a: [{n: 1}, {n: 2}, {n: 2}]", "'a.n': 2", "{$set: {'a.$.seen': true}}",
     "a: [{n: 1}, {n: 2, seen: true}, {n: 2}]"},
    {"a: [1]", "", "{$set: {'a.$': 2}}", "2"},
    {"a: [[1, 2], [3]]", "", "{$inc: {'a.$[].$[]': 1}}", "a: [[2, 3], [4]]"},
    {"a: 1", "", "{b: 2, _id: 1}", "b: 2"},
    {"a: 1", "", "[{$replaceWith: {b: {$add: ['$a', 1]}}}]", "b: 2"},
    {nullptr, "'k.x': 1, n: {$gt: 1}, $and: [{b: {$eq: 2}}]", "{$setOnInsert: {a: 1}}", "b: 2, k: {x: 1}, a: 1"},
    {nullptr, "k: 1", "{b: 2}", "b: 2"},
    {nullptr, "k: {$in: [1, 1.0]}, $or: [{m: 2}, {m: {$eq: 2}}, {m: {$in: []}}]", "{$inc: {n: 1}}", "k: 1, m: 2, n: 1"},
    {nullptr, "k: {$in: [1, 2]}, $or: [{m: 2, l: 1}, {m: 2}]", "{$inc: {n: 1}}", "n: 1"},
    {nullptr, "$expr: {$eq: ['$k', 1]}", "{$inc: {n: 1}}", "224"},
    {"a: [0, 1]", "$or: [{a: 1}, {a: 1}]", "{$set: {'a.$': 2}}", "a: [0, 2]"},
    {"a: [{b: [0, 1]}]", "'a.0.b': 1", "{$set: {'a.0.b.$': 2}}", "a: [{b: [0, 2]}]"},
    {"a: [[{b: 0}, {b: 1}]]", "'a.0.b': 1", "{$set: {'a.0.$.b': 2}}", "a: [[{b: 0}, {b: 2}]]"},
    {"a: [{'0': 5}, {'0': 1}]", "'a.0': 1", "{$set: {'a.$': 2}}", "a: [{'0': 5}, 2]"},
    {"a: [0, 1]", "'a.1': 1", "{$set: {'a.$': 2}}", "2"},
    {"k: 1", "k: 2", "{$set: {b: 2}}", "11000"},
});

TEST_CASE("updates answer as MongoDB does") {
  Session session({.syncEachWrite = false});
  for (const UpdateCase& each : kUpdates) {
    CAPTURE(std::string(each.update));
    run(session, "{delete: 'c', deletes: [{q: {_id: 1}, limit: 1}]}");
    if (each.before != nullptr) run(session, concat("{insert: 'c', documents: [{_id: 1, ", each.before, "}]}"));
    const OwnedValue reply = run(session, concat("{update: 'c', updates: [{q: {_id: 1, ", each.query,
                                                 "}, u: ", each.update, ", upsert: true}]}"));
    if (isDigit(each.after[0])) {
      CHECK(reply.at("writeErrors.0.code").toString() == each.after);
    } else {
      CHECK(typed(view(run(session, "{find: 'c', filter: {_id: 1}}")).at("cursor.firstBatch.0")) ==
            typed(view(OwnedValue::parse(concat("{_id: 1, ", each.after, '}')))));
    }
  }
}

TEST_CASE_FIXTURE(ScratchSession, "replies have MongoDB's fields, types and codes") {
  const auto reply = [this](const std::string& command) { return typed(view(run(session, command))); };
  CHECK(reply("{insert: 'c', documents: [{_id: 1}, {_id: [2]}, {_id: 1.0}, {n: 5, _id: 3}], ordered: false}")
            .starts_with(R"({"n":2,"writeErrors":[{"index":1,"code":53,)"));
  CHECK(run(session, "{insert: 'c', documents: [{_id: 4}, {_id: 4}, {_id: 5}]}")["n"] == 1);
  CHECK(run(session, "{insert: 'c', documents: [{a: {$oid: 'x', b: 1}, _id: 4}]}").at("writeErrors.0.code") == 11000);
  CHECK(reply("{findAndModify: 'c', sort: {_id: -1}, remove: true}") ==
        R"({"lastErrorObject":{"n":1},"value":{"_id":4},"ok":1.0})");
  CHECK(reply("{update: 'c', updates: [{q: {}, u: {$set: {n: 5}}, multi: true}]}") ==
        R"({"n":2,"nModified":1,"ok":1.0})");
  CHECK(reply("{find: 'c', skip: 1}") ==
        R"({"cursor":{"firstBatch":[{"_id":3,"n":5}],"id":{"$numberLong":"0"},"ns":"db.c"},"ok":1.0})");
  CHECK(reply("{count: 'none'}") == R"({"n":0,"ok":1.0})");
  CHECK(reply("{distinct: 'c', key: 'n'}") == R"({"values":[5],"ok":1.0})");
  CHECK(run(session, "{mapReduce: 'none', map: {$functor: 'emit(a)'}, reduce: {$functor: 'sum'}, out: {inline: 1}}")
            .at("counts.input") == 0);
  CHECK(run(session, "{fnd: 'c'}")["codeName"] == "CommandNotFound");
  CHECK(run(session, "{find: 'c', filtre: {}}")["code"] == 40415);
  CHECK(run(session, "{delete: 'c', deletes: [], hint: 'a_1'}")["code"] == 40415);
  CHECK(run(session, "{find: 'c', readConcern: {atClusterTime: Timestamp(1, 1)}}")["code"] == 115);
  CHECK(run(session, "{find: 'c', $db: 'db', readConcern: {level: 'local'}}")["ok"] == 1);
  CHECK(run(session, "{ping: 1, $db: 'admin'}")["ok"] == 1);
  CHECK(run(session, "{find: 'c', $db: 'admin'}")["code"] == 73);
  CHECK(run(session, "{find: '../c'}")["code"] == 73);
  CHECK(run(session, "{listIndexes: 'none'}")["code"] == 26);

  const auto index = [&](const std::string& parts) {
    return run(session, "{createIndexes: 'c', indexes: [{name: 'n', " + parts + "}]}");
  };
  CHECK(index("key: {a: 1}")["numIndexesAfter"] == 2);
  CHECK(index("key: {a: 1.0}, background: true")["numIndexesAfter"] == 2);
  CHECK(index("key: {a: -1}")["codeName"] == "IndexKeySpecsConflict");
  CHECK(index("key: {a: 1}, sparse: true")["code"] == 86);

  run(session, "{create: 'd'}");
  CHECK(run(session, "{renameCollection: 'db.c', to: 'db.d'}")["code"] == 48);
  CHECK(run(session, "{renameCollection: 'db.c', to: 'db.d', dropTarget: true}")["ok"] == 1);
  CHECK(documentsOf(session, "d") == R"([{"_id":1,"n":5},{"_id":3,"n":5}])");
  CHECK(fileCount() == 1);
}

TEST_CASE_FIXTURE(ScratchSession, "an object that would read back as another type is refused") {
  for (const char* text : {"5", "x"}) {
    const OwnedValue document = object({{"a", object({{"$numberLong", text}})}});
    const OwnedValue reply = session.run("db", view(object({{"insert", "c"}, {"documents", array({document})}})));
    CHECK(reply.at("writeErrors.0.code") == 52);
  }
  CHECK(documentsOf(session) == "[]");
}

TEST_CASE_FIXTURE(ScratchSession, "a read-only session changes nothing, and no session leaves its folder") {
  write("c.jsonl", "{\"_id\":1}\n");
  SessionOptions readOnly = options();
  readOnly.readOnly = true;
  Session reader(readOnly);
  const std::string job = "{mapReduce: 'c', reduce: {$functor: 'count'}, ";
  for (const std::string& command : std::vector<std::string>{
           "{insert: 'c', documents: [{}]}", "{update: 'c', updates: [{q: {}, u: {a: 1}}]}", "{create: 'd'}",
           "{delete: 'c', deletes: [{q: {}, limit: 0}]}", "{findAndModify: 'c', remove: true}", "{drop: 'c'}",
           "{dropDatabase: 1}", "{aggregate: 'c', pipeline: [{$out: 'o'}]}",
           "{aggregate: 'c', pipeline: [{$merge: 'o'}]}", "{renameCollection: 'db.c', to: 'db.d'}",
           job + "map: {$functor: 'emit(0)'}, out: 'o'}",
           "{createIndexes: 'd', indexes: [{key: {a: 1}, name: 'a'}]}"}) {
    CAPTURE(command);
    CHECK(run(reader, command)["code"] == 13);
  }
  CHECK(run(session, "{aggregate: 'c', pipeline: [{$out: {db: '..', coll: 'o'}}]}")["code"] == 73);
  CHECK(run(session, "{aggregate: 'c', pipeline: [{$unionWith: '../c'}]}")["ok"] == 0);
  CHECK(run(session, job + "map: {$functor: '@c.jsonl'}, out: 'o'}")["code"] == 2);
  CHECK(run(session, concat(job, "map: {$functor: 'emit(0)'}, out: {replace: 'o', db: '", scratch.path().string(),
                            "'}}"))["code"] == 73);
  CHECK(read("c.jsonl") == "{\"_id\":1}\n");
  CHECK(fileCount() == 1);
}

TEST_CASE_FIXTURE(ScratchSession, "what a dump's metadata asks for is not ignored") {
  write("c.bson", "");
  write("c.metadata.json", R"({"indexes": [{"name": "k_1", "key": {"k": 1}, "unique": true}]})");
  CHECK(documentsOf(session) == "[]");
  CHECK(run(session, "{insert: 'c', documents: [{}]}")["code"] == 115);
  run(session, "{drop: 'c'}");
  CHECK(fileCount() == 0);
  CHECK(run(session, "{insert: 'c', documents: [{}]}")["n"] == 1);
}

TEST_CASE_FIXTURE(ScratchSession, "cursors outlast writes, spill, and are bounded") {
  constexpr int kDocuments = 3000;
  std::string lines;
  for (int i = 0; i < kDocuments; ++i) lines += concat("{\"i\":", i, ",\"pad\":\"", std::string(300, 'x'), "\"}\n");
  write("c.jsonl", lines);
  SessionOptions small = options();
  small.execution.memory = 2 << 20;
  small.mostCursors = 2;
  Session tight(small);
  const auto more = [](Session& owner, Value id) {
    return owner.run("db", view(object({{"getMore", id}, {"collection", "c"}})));
  };
  const OwnedValue first = run(tight, "{find: 'c'}")["cursor"];
  const OwnedValue second = run(tight, "{find: 'c', batchSize: 0}")["cursor"];
  CHECK(first["firstBatch"].size() == 101);
  CHECK(run(tight, "{find: 'c'}")["ok"] == 0);
  tight.run("db", view(object({{"killCursors", "c"}, {"cursors", array({second["id"]})}})));
  CHECK(more(tight, second["id"])["code"] == 43);

  small.cursorIdleTime = std::chrono::milliseconds(1);
  Session hasty(small);
  const OwnedValue idle = run(hasty, "{find: 'c'}")["cursor"];
  const OwnedValue lasting = run(hasty, "{find: 'c', noCursorTimeout: true}")["cursor"];
  std::this_thread::sleep_for(std::chrono::milliseconds(3));
  CHECK(more(hasty, idle["id"])["code"] == 43);
  CHECK(more(hasty, lasting["id"])["ok"] == 1);

  run(tight, "{drop: 'c'}");
  int next = 101;
  for (OwnedValue cursor = first; cursor["id"] != 0;) {
    cursor = more(tight, cursor["id"])["cursor"];
    Buffer bson;
    appendBson(bson, cursor);
    REQUIRE(bson.size() <= (65 << 10));
    const Value batch = cursor["nextBatch"];
    for (const Value document : batch.elements()) REQUIRE(document["i"] == next++);
  }
  CHECK(next == kDocuments);
}

TEST_CASE_FIXTURE(ScratchSession, "documents that do not change keep their bytes") {
  const auto edited = [this](const std::string& before, const std::string& removed) {
    write("c.json", before);
    Session own(options());
    run(own, concat("{delete: 'c', deletes: [{q: {_id: {$in: [", removed, "]}}, limit: 0}]}"));
    run(own, "{update: 'c', updates: [{q: {_id: 2}, u: {$set: {n: 0}}}]}");
    run(own, "{insert: 'c', documents: [{_id: 9}]}");
    own.settle();
    return read("c.json");
  };
  CHECK(edited("\xef\xbb\xbf{_id: 1} \r\n// note\r\n{_id: 2}\r\n{ \"x\": 1.50 }", "1") ==
        "\xef\xbb\xbf// note\r\n{_id: 2, \"n\": 0}\r\n{ \"x\": 1.50 }\r\n{\"_id\":9}\r\n");
  CHECK(edited("{\"x\": 1.50}", "") == "{\"x\": 1.50}\n{\"_id\":9}\n");
  const std::string list = "[\n  {_id: 1},\n  {_id: 3}, // three\n  {_id: 4, x: 1e3},\n]\n";
  CHECK(edited(list, "1") == "[\n  {_id: 3}, // three\n  {_id: 4, x: 1e3},\n{\"_id\":9},\n]\n");
  CHECK(edited(list, "4") == "[\n  {_id: 1},\n  {_id: 3},\n{\"_id\":9} // three\n  ,\n]\n");
  CHECK(edited("[{_id: 1}, {_id: 3},]", "1, 3") == "[\n{\"_id\":9}]");
}

TEST_CASE_FIXTURE(ScratchSession,
                  "an update keeps the bytes of what it does not name, in the file and in the journal") {
  struct Case {
    const char* before;
    std::vector<const char*> updates;
    const char* after;
  };
  const std::vector<Case> cases = {
      {"x: 0.12345678901234567890123, t: ISODate('2024-01-01T00:00:00.123456Z'), n: 1",
       {"{$inc: {n: 1}}"},
       "x: 0.12345678901234567890123, t: ISODate('2024-01-01T00:00:00.123456Z'), n: 2"},
      {"a: {b: 1.50, c: '\\u00e9'}, d: 1, d: 2,",
       {"{$set: {'a.e': 1, d: 3}, $unset: {'a.b': 1}}"},
       "a: {c: '\\u00e9', \"e\": 1}, d: 1, d: 3,"},
      {"a: 1.50, // note\n b: 1\n", {"{$unset: {b: 1}}", "{$set: {c: 1}}"}, "a: 1.50, \"c\": 1 // note\n \n"},
      {"a: {b: 1.50}", {"{$rename: {'a.b': 'c.d'}}", "{$rename: {c: 'a'}}"}, "a: {\"d\":1.50}"},
      {"a: [1.0, 1.00, 2.50]", {"{$push: {a: {$each: [3], $slice: -3}}}"}, "a: [1.00, 2.50, 3]"},
      {"a: [1.0, 2.50, 1.00]", {"{$set: {'a.0': 7}}"}, "a: [7, 2.50, 1.00]"},
      {"a: [3.0, 2.0, 1.0, 1.00]", {"{$pull: {a: 2}}", "{$push: {a: {$each: [], $sort: 1}}}"}, "a: [1.0, 1.00, 3.0]"},
      {"a: [{x: 1.10}, {x: 2.20, n: 0}]", {"{$pop: {a: -1}}", "{$inc: {'a.0.n': 1}}"}, "a: [{x: 2.20, n: 1}]"},
      {"x: 1e3, n: 1", {"[{$set: {n: {$add: ['$n', 1]}}}]", "{x: 1000.0, n: 5}"}, "x: 1e3, n: 5"},
  };
  for (const Case& each : cases) {
    for (const bool journalled : {false, true}) {
      write("c.json", concat("{_id: 1, ", each.before, "}\n"));
      Session own(options());
      if (journalled) run(own, "{delete: 'c', deletes: [{q: {_id: 0}, limit: 1}]}");
      for (const char* update : each.updates)
        run(own, concat("{update: 'c', updates: [{q: {}, u: ", update,
                        ", multi: ", journalled || update[1] != '$' ? 0 : 1, "}]}"));
      own.settle();
      CHECK(read("c.json") == concat("{_id: 1, ", each.after, "}\n"));
    }
  }
}

TEST_CASE_FIXTURE(ScratchSession, "an update of BSON keeps a repeated name and the order of a regex's options") {
  const auto stored = [](char n) {
    using namespace std::string_literals;
    return "\x2b\0\0\0\x10_id\0\1\0\0\0\x0br\0a\0mi\0\x10"
           "d\0\1\0\0\0\x10"
           "d\0\2\0\0\0\x10n\0"s +
           n + "\0\0\0\0"s;
  };
  write("c.bson", stored(0));
  for (int i = 0; i < 2; ++i)
    CHECK(run(session, "{update: 'c', updates: [{q: {}, u: {$inc: {n: 1}}}]}")["nModified"] == 1);
  session.settle();
  CHECK(read("c.bson") == stored(2));
}

TEST_CASE_FIXTURE(ScratchSession, "a read-only session shows a journal's writes, and leaves its files alone") {
  const std::string journal = R"({"replace":{"_id":"f","value":2}})"
                              "\n";
  for (const std::string name : {"c", "system.js"}) {
    write(name + ".jsonl", R"({"_id":"f","value":1})");
    write(concat('.', name, ".jsonl.journal"), journal);
  }
  SessionOptions readOnly = options();
  readOnly.readOnly = true;
  Session reader(readOnly);
  for (int i = 0; i < 8; ++i)
    CHECK(run(reader, "{find: 'c', filter: {_id: 'f'}}").at("cursor.firstBatch.0.value") == 2);
  CHECK(run(reader, "{mapReduce: 'c', map: {$functor: 'emit(0, value)'}, reduce: {$functor: 'sum'}, out: {inline: 1}}")
            .at("results.0.value") == 2);
  CHECK(read(".c.jsonl.journal") + read(".system.js.jsonl.journal") == journal + journal);
  CHECK(fileCount() == 4);
}

TEST_CASE_FIXTURE(ScratchSession, "documents with no _id, or a repeated one, change one by one") {
  write("c.jsonl", "{_id: 1, n: 1}\n{n: 2}\n{_id: 1, n: 3}\n{n: 2}\n");
  for (const char* query : {"{n: 2}", "{_id: 1, n: 3}", "{n: 2}"}) {
    CHECK(run(session, concat("{update: 'c', updates: [{q: ", query, ", u: {$inc: {n: 10}}}]}"))["n"] == 1);
  }
  CHECK(documentsOf(session) == R"([{"_id":1,"n":1},{"n":12},{"_id":1,"n":13},{"n":12}])");
}

TEST_CASE_FIXTURE(ScratchSession, "two sessions' random writes agree with a list, in every form of file") {
  std::mt19937 random(17);
  const std::string emptyGzip = fromHex("1f8b080000000000000303000000000000000000").value();
  for (const auto& [name, start] : {std::pair<const char*, std::string>{"c.jsonl", ""},
                                    {"c.json", "[ ]"},
                                    {"c.bson", ""},
                                    {"c.ndjson.gz", emptyGzip}}) {
    const std::string file = name;
    CAPTURE(file);
    write(name, start);
    SessionOptions spilling = options();
    spilling.execution.memory = 64 << 10;
    Session other(spilling);
    std::vector<std::pair<int, int>> model;
    const auto expected = [&model] {
      std::vector<OwnedValue> documents;
      documents.reserve(model.size());
      for (const auto& [id, n] : model) documents.push_back(object({{"_id", id}, {"n", n}}));
      return typed(view(OwnedValue(documents)));
    };
    for (int step = 0; step < 2500; ++step) {
      Session& writer = random() % 3 == 0 ? session : other;
      const int id = step < 200 ? step + static_cast<int>(random() % 3) : static_cast<int>(random() % 500);
      const auto found = std::ranges::find(model, id, &std::pair<int, int>::first);
      const int present = found != model.end() ? 1 : 0;
      if (const auto kind = random() % 300; kind < 150 || step < 300) {
        REQUIRE(run(writer, concat("{insert: 'c', documents: [{_id: ", id, ", n: ", step, "}]}"))["n"] == 1 - present);
        if (present == 0) model.emplace_back(id, step);
      } else if (kind < 210) {
        REQUIRE(run(writer, concat("{update: 'c', updates: [{q: {_id: ", id, "}, u: {n: ", step, "}}]}"))["n"] ==
                present);
        if (present != 0) found->second = step;
      } else if (kind < 240) {
        REQUIRE(run(writer, concat("{delete: 'c', deletes: [{q: {_id: ", id, "}, limit: 1}]}"))["n"] == present);
        if (present != 0) model.erase(found);
      } else if (kind < 250) {
        run(writer, concat("{delete: 'c', deletes: [{q: {n: {$gte: ", step - 40, "}}, limit: 1}]}"));
        const auto recent = std::ranges::find_if(model, [step](auto each) { return each.second >= step - 40; });
        if (recent != model.end()) model.erase(recent);
      } else if (kind < 270) {
        const std::array ids = {(id + 7) % 500, id, (id * 3) % 500, id};
        const std::string query = concat("{_id: {$in: [", ids[0], ',', ids[1], ',', ids[2], ',', ids[3], "]}}");
        const auto isListed = [&ids](auto each) { return std::ranges::count(ids, each.first) != 0; };
        std::vector<OwnedValue> listed;
        for (const auto& each : model) {
          if (isListed(each)) listed.push_back(object({{"_id", each.first}, {"n", each.second}}));
        }
        REQUIRE(run(writer, concat("{find: 'c', filter: ", query, '}')).at("cursor.firstBatch") == OwnedValue(listed));
        if (kind < 255) {
          REQUIRE(run(writer, concat("{delete: 'c', deletes: [{q: ", query, ", limit: 0}]}"))["n"] ==
                  std::erase_if(model, isListed));
        }
      } else if (kind < 298) {
        const OwnedValue reply = run(writer, concat("{find: 'c', filter: {_id: ", id, "}}"));
        REQUIRE(reply.at("cursor.firstBatch.0.n") == (present != 0 ? Value(found->second) : Value()));
      } else {
        REQUIRE(documentsOf(writer) == expected());
      }
    }
    session.settle();
    other.settle();
    CHECK(fileCount() == 1);
    CHECK(documentsOf(session) == expected());
    run(session, "{drop: 'c'}");
  }
}

TEST_CASE_FIXTURE(ScratchSession, "a collection that was closed for others still knows its _ids, and theirs") {
  constexpr size_t kCollections = 70;
  Session other(options());
  const auto insertIntoAll = [](Session& writer, int id) {
    size_t inserted = 0;
    for (size_t i = 0; i < kCollections; ++i) {
      inserted += run(writer, concat("{insert: 'c", i, "', documents: [{_id: ", id, "}]}"))["n"].asInt();
    }
    return inserted;
  };
  CHECK(insertIntoAll(session, 1) == kCollections);
  CHECK(insertIntoAll(session, 2) == kCollections);
  CHECK(insertIntoAll(other, 3) == kCollections);
  CHECK(insertIntoAll(session, 3) == 0);
  CHECK(insertIntoAll(session, 1) == 0);
  session.settle();
  CHECK(fileCount() == kCollections);
}

TEST_CASE_FIXTURE(ScratchSession, "threads that share a session lose no write") {
  {
    std::vector<std::jthread> threads(4);
    for (std::jthread& thread : threads) {
      thread = std::jthread([this] {
        for (int i = 0; i < 100; ++i) {
          run(session, concat("{update: 'c', updates: [{q: {_id: ", i % 2, "}, u: {$inc: {n: 1}}, upsert: true}]}"));
          if (i % 40 == 0) documentsOf(session);
          session.tidy();
        }
      });
    }
  }
  CHECK(documentsOf(session) == R"([{"_id":0,"n":200},{"_id":1,"n":200}])");
}

TEST_CASE_FIXTURE(ScratchSession, "an append that was cut short is not read, and the next write removes it") {
  const std::string whole = "{\"_id\":1}\n";
  write("c.jsonl", whole + "{\"_id\":\"" + std::string(4096 - whole.size() - 8, 'x'));
  const AppendMark mark{openForReading(scratch.path() / "c.jsonl").status().st_ino, whole.size(), 5000, 1, 0};
  // As short as the first marks were.
  write(".c.jsonl.appending", {reinterpret_cast<const char*>(&mark), offsetof(AppendMark, checksum)});
  CHECK(documentsOf(session) == R"([{"_id":1}])");
  run(session, "{insert: 'c', documents: [{_id: 2}]}");
  CHECK(read("c.jsonl") == whole + "{\"_id\":2}\n");
}

TEST_CASE_FIXTURE(ScratchSession, "a journal is applied once, and only to its own file") {
  run(session, "{insert: 'c', documents: [{_id: 1}, {_id: 2}]}");
  for (int i = 0; i < 2; ++i) run(session, "{update: 'c', updates: [{q: {_id: 2}, u: {$inc: {n: 1}}}]}");
  run(session, "{delete: 'c', deletes: [{q: {_id: 1}, limit: 1}]}");
  run(session, "{insert: 'c', documents: [{_id: 1}]}");
  const std::string journal = read(".c.jsonl.journal");
  const std::string applied = R"([{"_id":2,"n":2},{"_id":1}])";
  write(".c.jsonl.journal", journal + "{\"insert\":{\"_id\":3");
  CHECK(documentsOf(session) == applied);
  // As after a kill between the rename and the journal's removal.
  write(".c.jsonl.journal", journal + "{\"applying\":true}\n");
  CHECK(documentsOf(session) == applied);

  write("c.jsonl", "{\"_id\":2}\n");
  write(".c.jsonl.journal", journal);
  CHECK(documentsOf(session).find("changed by another program") != std::string::npos);
  CHECK(read("c.jsonl") == "{\"_id\":2}\n");
  write(".c.jsonl.journal", journal.substr(journal.find('\n') + 1));
  CHECK(documentsOf(session) == applied);
}

}  // namespace
}  // namespace mapfold
