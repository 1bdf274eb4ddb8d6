#include <doctest/doctest.h>

#include <fstream>
#include <random>

#include "base/scratch_folder.hpp"
#include "base/text.hpp"
#include "mapfold/mapfold.hpp"
#include "rerun/slots.hpp"

using namespace mapfold;

namespace {

struct Scratch {
  void append(std::string_view bytes) const { std::ofstream(log, std::ios::app) << bytes; }

  const ScratchFolder folder{std::filesystem::temp_directory_path()};
  const std::filesystem::path log = folder.path() / "log";
  const Cache cache{.folder = folder.path() / "cache"};
};

/// The whole response but for its time, or the error but for its excerpt, which starts with a chunk.
std::string outcomeOf(const Collection& input, const Options& options, uint64_t& bytesRead) {
  try {
    Response response = input.mapReduce("emit(null, coalesce(n, line))", "push", options);
    response.timeMillis = 0;
    bytesRead += response.cache.bytesRead;
    return response.toJson().dump() + joined(response.skipped.first, "\n");
  } catch (const Error& error) {
    const std::string text = error.what();
    return text.substr(0, text.find(": ", text.find(": ") + 1));
  }
}

}  // namespace

TEST_CASE("a file that grows by any bytes is read on as a whole run reads it") {
  struct Kind {
    ReadOptions read;
    std::string start;
    std::vector<std::string> pieces;
  };
  const std::vector<Kind> kinds = {
      {{},
       "\xef\xbb\xbf",
       {"{\"n\": 1}\n", "{\n \"n\": [2]\n}\r\n", "{n: 3} ", "[{\"n\": 4},\n{\"n\": 5}]\n", "// }\n"}},
      {{.skipBad = true}, "", {"{\"n\": 1}\n", "{\"n\": 2}\r\n", "{\"n\": 3} x\n", "oops\n", "{\"n\": \"4\n"}},
      {{.records = "a"}, "", {"{\"a\": [{\"n\": 1}, {\"n\": 2}], \"b\": [3]}\n", "{\"a\": []}"}},
      {{.records = "a[].b"},
       "",
       {R"({"a": [{"b": [{"n": 1}]}, {"c": 2}]})", R"({"a": [{"c": [3, 4]}, {"c": 5}, {"b": []}]})"}},
      {{.format = InputFormat::Csv, .skipBad = true},
       "A title\n\nk;n\n",
       {"a;1\n", "b;2,5\r\n", "\"c\n\";3\n", "Total;4\nd;5\n", "e;6;7\n"}},
      {{.format = InputFormat::Text}, "", {"one\n", "two\r\n", "three\r", "\n"}}};
  std::mt19937 random(1);
  for (const Kind& kind : kinds) {
    const Scratch scratch;
    std::string text = kind.start;
    std::vector<size_t> ends;
    while (text.size() < 1600) ends.push_back((text += kind.pieces[random() % kind.pieces.size()]).size());
    const Collection input = Collection::files({scratch.log}, kind.read);
    uint64_t bytesRead = 0;
    for (size_t size = 0, next = 1100; next < ends.back(); size = std::exchange(next, next + 1 + random() % 9)) {
      if (random() % 2 == 0) next = *std::ranges::lower_bound(ends, next);
      scratch.append(text.substr(size, next - size));
      const Execution execution{.threads = 2, .chunkBytes = 20 + random() % 400};
      CAPTURE(text.substr(0, next));
      REQUIRE(outcomeOf(input, {.cache = scratch.cache, .execution = execution}, bytesRead) ==
              outcomeOf(input, {}, bytesRead));
    }
    CHECK(bytesRead > 1100);
    CHECK(bytesRead < 3 * text.size());
  }
}

TEST_CASE("slots ascend, and files that come between others seldom move one") {
  std::mt19937 random(2);
  std::vector<uint64_t> slots(3);
  assignSlots(slots);
  size_t moved = 0;
  for (size_t round = 0, series = 1; round < 900; ++round) {
    const size_t at = round % 3 == 0 ? 0 : round % 3 == 1 ? slots.size() : ++series;
    series += at == 0 ? 1 : 0;
    slots.insert(slots.begin() + static_cast<ptrdiff_t>(at), 0);
    const std::vector<uint64_t> before = slots;
    assignSlots(slots);
    REQUIRE(std::ranges::adjacent_find(slots, std::greater_equal()) == slots.end());
    for (size_t i = 0; i < slots.size(); ++i) moved += before[i] != 0 && before[i] != slots[i] ? 1 : 0;
  }
  CHECK(moved == 0);
  std::ranges::shuffle(slots, random);
  assignSlots(slots);
  CHECK(std::ranges::adjacent_find(slots, std::greater_equal()) == slots.end());
  CHECK(slots[0] != 0);
}

TEST_CASE("a cache tells C++ functors apart by its key") {
  const Scratch scratch;
  scratch.append("{\"n\": 1}\n");
  const auto run = [&](int factor, const std::string& key) {
    const auto map = [factor](const Document& doc, Emitter& emit) { emit(0, doc["n"].asInt() * factor); };
    return Collection::files({scratch.log})
        .mapReduce(map, "sum", {.cache = {.folder = scratch.cache.folder, .key = key}});
  };
  CHECK_THROWS_WITH(run(2, ""), doctest::Contains("Cache::key"));
  CHECK(run(2, "twice").cache.filesRead == 1);
  CHECK(run(3, "thrice").results.lookup(0)["value"].asInt() == 3);
  const Response again = run(2, "twice");
  CHECK(again.cache.filesRead == 0);
  CHECK(again.results.lookup(0)["value"].asInt() == 2);

  Registry registry;
  registry.addCall("same", [](Value value) { return value; });
  CHECK_THROWS_WITH(Collection::files({scratch.log})
                        .mapReduce("emit(same(n))", "count", {.cache = scratch.cache, .registry = &registry}),
                    doctest::Contains("Cache::key"));
  CHECK_THROWS_WITH(Collection::ofLines("{}").mapReduce("emit(0)", "count", {.cache = scratch.cache}),
                    doctest::Contains("is for files"));
}

TEST_CASE("a followed job ends when its callback or its stop token says so") {
  const Scratch scratch;
  scratch.append("{\"n\": 1}\n");
  const Collection input = Collection::files({scratch.log});
  std::vector<int64_t> totals;
  const auto update = [&](const Response& response) {
    totals.push_back(response.results.lookup(0)["value"].asInt());
    scratch.append("{\"n\": 10}\n");
    return totals.size() < 3;
  };
  const Response last = input.mapReduce("emit(0, n)", "sum", {.follow = {update, std::chrono::milliseconds(1)}});
  CHECK(totals == std::vector<int64_t>{1, 11, 21});
  CHECK(last.counts.input == 3);

  std::stop_source stop;
  const Follow stopping{[&](const Response&) { return stop.request_stop(); }, std::chrono::hours(1)};
  CHECK_THROWS_WITH(input.mapReduce("emit(0, n)", "sum", {.follow = stopping, .execution = {.stop = stop.get_token()}}),
                    "the job was cancelled");
}
