#include <doctest/doctest.h>

#include <atomic>
#include <set>
#include <thread>

#include "mapfold/mapfold.hpp"
#include "support/reading.hpp"

using namespace mapfold;

namespace {

const Execution kSerial{.threads = 1};
const Execution kParallel{.threads = 3, .chunkBytes = 200};
const Execution kSpilling{.threads = 3, .memory = 64 << 10, .chunkBytes = 2000};

/// Documents {k: n % keys, n: n} for n from 0, in a file.
class Numbers {
 public:
  Numbers(int count, int keys) : file_(linesOf(count, keys)) {}

  Collection collection() const { return Collection::files({file_.path()}); }

  Response run(Map map, Reduce reduce, const Options& options = {.execution = kParallel}) const {
    return collection().mapReduce(std::move(map), std::move(reduce), options);
  }

  /// The job's error, with "in" for the file.
  std::string failure(Map map, Reduce reduce, const Options& options = {.execution = kParallel}) const {
    try {
      run(std::move(map), std::move(reduce), options);
    } catch (const Error& error) {
      std::string text = error.what();
      return text.starts_with(file_.path()) ? text.replace(0, file_.path().size(), "in") : text;
    }
    return "no error";
  }

 private:
  static std::string linesOf(int count, int keys) {
    std::string lines;
    for (int n = 0; n < count; ++n) lines += concat("{\"k\":", n % keys, ",\"n\":", n, "}\n");
    return lines;
  }

  testing::MemoryFile file_;
};

/// "KEY=VALUE KEY=VALUE"
std::string pairs(const Response& response) {
  std::vector<std::string> all;
  response.results.forEach(
      [&](const Document& result) { all.push_back(result["_id"].toString() + '=' + result["value"].toString()); });
  return joined(all, " ");
}

/// Adds up its documents, and emits once at the end.
struct Totalling {
  int64_t total = 0;
  std::thread::id owner{};

  void begin(Emitter& emit) {
    owner = std::this_thread::get_id();
    emit.count("begun");
  }
  void operator()(const Document& document, Emitter& emit) {
    emit.count(owner == std::this_thread::get_id() ? "on its thread" : "on another thread");
    total += document["n"].asInt();
  }
  void end(Emitter& emit) const {
    emit("total", total);
    emit.count("ended");
  }
};

/// As a reducer and as a finalizer.
struct Scaling {
  const char* name;
  int64_t factor = 0;

  void begin(Context& context) {
    factor = context.scope()["factor"].asInt();
    context.count(concat(name, " open"));
  }
  int64_t operator()(Value /*key*/, const Values& values, Context& context) const {
    context.count("values", static_cast<int64_t>(values.size()));
    return factor * static_cast<int64_t>(values.size());
  }
  int64_t operator()(Value /*key*/, Value reduced) const { return factor * reduced.asInt(); }
  void end(Context& context) const { context.count(concat(name, " open"), -1); }
};

struct Range {
  int64_t least = INT64_MAX;
  int64_t most = INT64_MIN;

  void add(Value value) { merge({value.asInt(), value.asInt()}); }
  void merge(const Range& other) { *this = {std::min(least, other.least), std::max(most, other.most)}; }
  int64_t finish() const { return most - least; }
};

/// A state on the heap, which cannot leave memory.
struct Largest {
  size_t wanted;
  std::set<OwnedValue> values{};

  void add(Value value) {
    values.insert(value);
    if (values.size() > wanted) values.erase(values.begin());
  }
  void merge(const Largest& other) {
    for (const Value value : other.values) add(value);
  }
  std::vector<Value> finish() const { return {values.rbegin(), values.rend()}; }
  size_t heapBytes() const { return 64 * values.size(); }
};

struct SavingLargest : Largest {
  std::vector<Value> save() const { return finish(); }
  void load(Value saved) {
    for (const Value value : saved.elements()) add(value);
  }
};

}  // namespace

TEST_CASE("each worker's copy of a map functor has its own hooks, and counters add up") {
  const Numbers numbers(1000, 1);
  for (const Execution& execution : {kSerial, kParallel, kSpilling}) {
    const Response response = numbers.run(Totalling(), "sum", {.execution = execution});
    CHECK(pairs(response) == "\"total\"=499500");
    const int64_t workers = execution.threads;
    CHECK(response.counters ==
          decltype(response.counters){{"begun", workers}, {"ended", workers}, {"on its thread", 1000}});
    CHECK(response.counts.emit == execution.threads);
  }
  CHECK(pairs(Collection().mapReduce(Totalling(), "sum")) == "\"total\"=0");
}

TEST_CASE("a name that an emit repeats has its last value") {
  const auto repeating = [](const Document& /*document*/, Emitter& emit) {
    emit({{"k", 1}, {"k", 2}}, {{"a", 1}, {"b", 2}, {"a", 3}});
  };
  CHECK(pairs(Numbers(2, 1).run(repeating, "first")) == R"({"k":2}={"a":3,"b":2})");
}

TEST_CASE("a hook need not take an argument") {
  struct Hooked {
    std::atomic<int>* ended;
    int value = 0;
    void begin() { value = 7; }
    void operator()(const Document& /*document*/, Emitter& emit) const { emit("value", value); }
    void end() const { ++*ended; }
  };
  std::atomic<int> ended = 0;
  CHECK(pairs(Numbers(5, 1).run(Hooked{&ended}, "min", {.execution = kSerial})) == "\"value\"=7");
  CHECK(ended == 1);
}

TEST_CASE("reducers and finalizers have hooks, counters and the scope") {
  const Response response =
      Numbers(900, 2).run("emit(k)", Scaling{"reduce"},
                          {.finalize = Scaling{"finalize"}, .scope = {{"factor", 10}}, .execution = kParallel});
  CHECK(pairs(response) == "0=45000 1=45000");
  CHECK(response.toJson()["counters"].dump() == R"({"finalize open":0,"reduce open":0,"values":900})");
}

TEST_CASE("a serial functor sees the documents in order") {
  Map differences = [previous = int64_t{-1}](const Document& document, Emitter& emit) mutable {
    emit(document["n"].asInt() - std::exchange(previous, document["n"].asInt()));
  };
  differences.serial = true;
  CHECK(pairs(Numbers(1000, 1).run(differences, "count")) == "1=1000");
}

TEST_CASE("emit takes C++ values") {
  const auto map = [](const Document& document, Emitter& emit) {
    emit(1, std::string("text"));
    emit(2, std::vector<std::string>{"a", "b"});
    emit(3, {{"n", document["n"]}});
    emit(4, object({{"list", array({1, 2.5, true, nullptr})}}));
    emit(5, Json{{"at", {{"$date", "2024-01-01T00:00:00Z"}}}});
    emit(6, 0.5F);
    emit({{"a", 1}, {"b", "c"}}, size_t{1} << 40);
  };
  CHECK(pairs(Numbers(1, 1).run(map, "first")) ==
        R"(1="text" 2=["a","b"] 3={"n":0} 4={"list":[1,2.5,true,null]} 5={"at":{"$date":"2024-01-01T00:00:00Z"}} )"
        R"(6=0.5 {"a":1,"b":"c"}=1099511627776)");
}

TEST_CASE("accumulators give the same results in memory, spilled and side by side") {
  const Numbers numbers(6000, 2000);
  std::vector<std::string> ranges;
  std::vector<std::string> both;
  for (int key = 0; key < 2000; ++key) {
    ranges.push_back(concat(key, "=4000"));
    both.push_back(concat(key, R"(={"range":4000,"top":[)", key + 4000, ',', key + 2000, R"(],"n":3})"));
  }
  const Reduce fields = Reduce::fields({{"range", Range()}, {"top", SavingLargest{{2}}}, {"n", "count"}});
  for (const Execution& execution : {kSerial, kParallel, kSpilling}) {
    CHECK(pairs(numbers.run("emit(k, n)", Range(), {.execution = execution})) == joined(ranges, " "));
    CHECK(pairs(numbers.run("emit(k, {range: n, top: n})", fields, {.execution = execution})) == joined(both, " "));
  }
  CHECK(pairs(Numbers(100, 1).run("emit(k, n)", Largest{2})) == "0=[99,98]");
  CHECK(numbers.failure("emit(k, n)", Largest{2}, {.execution = kSpilling}).find("no save() and load") !=
        std::string::npos);
}

namespace {

struct FirstLine {
  static constexpr bool ordered = true;
  Position position{UINT64_MAX, UINT64_MAX};
  uint64_t line = 0;
  void add(Value /*value*/, const Origin& origin) { merge({origin.position, origin.place().line}); }
  void merge(const FirstLine& other) { *this = other.position < position ? other : *this; }
  OwnedValue finish(Value key) const { return array({key, line}); }
};

}  // namespace

TEST_CASE("an accumulator can know its values' order and places, and its key") {
  CHECK(pairs(Numbers(900, 3).run("emit(k)", FirstLine())) == "0=[0,1] 1=[1,2] 2=[2,3]");
}

TEST_CASE("registered functors take constants, paths and the scope") {
  Registry registry;
  registry.addMap("bucket", [](const Arguments& arguments) {
    arguments.expect(2, 2);
    const int64_t width = arguments.constant(0).asInt() * arguments.scope()["unit"].asInt();
    struct Bucket {
      int64_t width;
      Selector number;
      void operator()(const Document& document, Emitter& emit) {
        number.forEach(document, [&](std::span<const Value> row) {
          if (row[0].exists()) emit(row[0].asInt() / width, {{"top", row[0]}});
        });
      }
      void end(Emitter& emit) const { number.reportPaths(emit); }
    };
    return Bucket{width, arguments.select(1)};
  });
  registry.addReduce({"largest", "The N largest"}, [](const Arguments& arguments) {
    return Largest{static_cast<size_t>(arguments.constant(0).asInt())};
  });
  registry.addFinalize("top", [](Value /*key*/, Value reduced) { return reduced["top"]; });

  const Numbers numbers(100, 1);
  const Options options{.finalize = "top", .scope = {{"unit", 10}}, .registry = &registry, .execution = kParallel};
  CHECK(pairs(numbers.run("bucket(5, add(n, k))", "{top: largest(2)}", options)) == "0=[49,48] 1=[99,98]");
  CHECK(numbers.failure("bucket(5, m)", "count", options).starts_with("the path m is in none of the 100 documents"));
  CHECK(numbers.failure("bucket(5)", "count", options).starts_with("bucket takes 2 arguments, not 1"));
  CHECK(numbers.failure("bucket(n, n)", "count", options).starts_with("bucket needs a literal"));
  CHECK(numbers.failure("bucket('5', n)", "count", options).starts_with("map bucket('5', n): expected"));
  CHECK(numbers.failure("buckets(5, n)", "count", options).ends_with("did you mean bucket?"));
  CHECK_THROWS_AS(registry.addReduce("sum", Range()), Error);
}

TEST_CASE("an exception names the functor and its document or key") {
  struct Fussy : Range {
    void add(Value value) {
      if (value == 70) throw std::domain_error("not seventy");
      Range::add(value);
    }
  };
  struct Unready : Totalling {
    static void begin() { throw std::runtime_error("not ready"); }
  };
  Registry registry;
  registry.addMap("picky", [](const Document& document, Emitter& /*emit*/) {
    if (document["n"] >= 41) throw std::out_of_range("too large");
  });
  registry.addMap("odd", [](const Document& /*document*/, Emitter& /*emit*/) { throw 1; });
  registry.addMap("unready", Unready());
  registry.addReduce("fussy", Fussy());
  registry.addReduce("texts", [](Value /*key*/, const Values& values) { return values[0].asString(); });
  registry.addFinalize("never", [](Value /*key*/, Value /*reduced*/) -> int { throw Error("no"); });

  const Numbers numbers(100, 2);
  Options options{.registry = &registry, .execution = kParallel};
  CHECK(numbers.failure("picky", "sum", options) == "in:42: map picky: too large");
  CHECK(numbers.failure("odd", "sum", options) == "in:1: map odd: it threw something that is no std::exception");
  CHECK(numbers.failure("unready", "sum", options) == "map unready: not ready");
  CHECK(numbers.failure("emit(k, n)", "fussy", options) == "in:71: reduce fussy: not seventy");
  CHECK(numbers.failure("emit(k, n)", "texts", options).starts_with("key 0: reduce texts: expected a value"));
  options.finalize = "never";
  CHECK(numbers.failure("emit(k, n)", "sum", options) == "key 0: finalize never: no");
}

TEST_CASE("text that is cut inside a character is an error, not broken JSON") {
  const std::string_view half = std::string_view("é").substr(0, 1);
  const Numbers numbers(3, 1);
  const Options printed{.out = Out::lines([](std::string_view /*lines*/) {})};
  CHECK(numbers.failure([&](const Document&, Emitter& emit) { emit(half); }, "sum", printed).find("UTF-8") !=
        std::string::npos);
  CHECK(numbers
            .failure(
                "emit(k)", [&](Value, const Values&) { return half; }, printed)
            .find("UTF-8") != std::string::npos);
}

TEST_CASE("results chain, outlive their job, and keep their types") {
  for (const Execution& execution : {kSerial, kSpilling}) {
    const Collection sums = Numbers(6000, 2000).run("emit(k, n)", "sum", {.execution = execution}).results;
    const Options large{.query = {{"_id", {{"$gte", 1000}}}}, .execution = execution};
    for (int repeat = 0; repeat < 2; ++repeat) {
      // Key k has the sum 3k + 6000.
      CHECK(pairs(sums.mapReduce("emit(mod(_id, 2), value)", "max", large)) == "0=11994 1=11997");
    }
  }
  const Collection memory = Collection::of(parseJson(R"([{at: ISODate("2024-05-01"), n: NumberLong(1)}])"));
  const auto types = [](const Document& result, Emitter& emit) {
    emit(typeName(result["_id"].type()), typeName(result["value"].type()));
  };
  CHECK(pairs(memory.mapReduce("emit(at, n)", "first").results.mapReduce(types, "first")) == R"("date"="long")");
}
