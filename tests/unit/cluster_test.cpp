#include <doctest/doctest.h>

#include <fstream>

#include "base/scratch_folder.hpp"
#include "mapfold/spark.hpp"
#include "mapfold/streaming.hpp"
#include "mapfold/task.hpp"

using namespace mapfold;

namespace {

Collection marks(const char* documents) { return Collection::of(parseJson(documents)); }

}  // namespace

TEST_CASE("a streaming job reads a collection in memory, and gives counters") {
  std::string text;
  const StreamResponse response =
      stream(marks("[{n: 2}, {n: 1}, {n: 2}]"), {.mapper = "cat; echo reporter:counter:job,splits,1 >&2",
                                                 .reducer = "uniq",
                                                 .properties = {{"mapreduce.input.fileinputformat.split.maxsize", "1"}},
                                                 .writer = [&](std::string_view lines) { text += lines; },
                                                 .execution = {.threads = 3}});
  CHECK(text == "{\"n\":1}\t\n{\"n\":2}\t\n");
  CHECK(response.counters.at("job.splits") == 3);
}

TEST_CASE("the time limit ends a command that says nothing") {
  const StreamJob job{.mapper = "sleep 1000",
                      .writer = [](std::string_view) {},
                      .execution = {.maxTime = std::chrono::milliseconds(50)}};
  CHECK_THROWS_WITH(stream(marks("[]"), job), "the job passed its time limit of 50 ms");
}

TEST_CASE("tasks run C++ functors, with values in the order of the parts") {
  const Map map = [](const Document& document, Emitter& emit) {
    emit.count("seen");
    emit("all", document["n"]);
  };
  const Reduce reduce = [](Value /*key*/, const Values& values) { return OwnedValue(values.asArray()); };
  const ScratchFolder folder(std::filesystem::temp_directory_path());
  std::ofstream lines(folder.path() / "lines");
  const LineWriter writer = [&](std::string_view text) { lines << text << std::flush; };
  mapTask(marks("[{n: 3}]"), map, reduce, {}, {.part = 256}, writer);
  mapTask(marks("[{n: 1}, {n: 2}]"), map, reduce, {}, {.part = 2}, writer);
  const Response response = reduceTask(Collection::files({folder.path() / "lines"}), {}, reduce, {});
  CHECK(response.results.toJson().dump() == R"([{"_id":"all","value":[1,2,3]}])");
  CHECK(response.counters.at("seen") == 3);
}

TEST_CASE("a functor that only this process has is refused for Spark") {
  CHECK_THROWS_WITH(mapReduceOnSpark({}, Database(), {"in"}, "emit(k)", reducers::sum()),
                    doctest::Contains("a C++ object"));
}
