// Work that once grew with the square of the input. It is counted, never timed.
#include <doctest/doctest.h>

#include <atomic>
#include <random>

#include "api/aggregate.hpp"
#include "api/collection_state.hpp"
#include "base/mixing.hpp"
#include "engine/lookup/foreign_table.hpp"
#include "engine/window/sorted_rows.hpp"
#include "engine/window/window_folds.hpp"
#include "functors/parts.hpp"
#include "input/chunks/lines.hpp"
#include "mapfold/mapfold.hpp"
#include "query/mongo/element_search.hpp"

using namespace mapfold;

namespace {

constexpr int kRows = 1500;

/// `{_id, k, n}`, where k repeats often, and n is an int or a double that repeats now and then, or null.
Collection rows(int count = kRows) {
  std::mt19937 rng(7);
  CollectionBuilder builder;
  for (int id = 0; id < count; ++id) {
    const auto n = static_cast<int>(rng() % 400);
    builder.add(object({{"_id", id},
                        {"k", id % 2},
                        {"n", n == 0           ? Value(nullptr)
                              : rng() % 2 != 0 ? Value(n)
                                               : n * 1.0}}));
  }
  return builder.finish();
}

std::string linesOf(std::string_view stages, const Collection& input, const Registry* registry = nullptr,
                    uint64_t memory = 0) {
  std::string lines;
  pipelineJob(view(OwnedValue::parse(stages)),
              {.registry = registry,
               .execution = {.threads = 2, .memory = memory},
               .read = [&](const std::string&, const std::string&) { return dataOf(input); }},
              Output{Output::Encoding::TypedJsonLines, [&](std::string_view text, uint64_t) { lines += text; }})
      .run(dataOf(input));
  return lines;
}

std::string overWindow(std::string_view function, std::string_view bounds) {
  return concat("[{$setWindowFields: {sortBy: {_id: 1}, output: {r: {", function, ", window: {documents: ", bounds,
                "}}}}}, {$project: {r: 1}}]");
}

struct CountedSteps {
  void add(Value /*value*/) { ++*steps, ++count; }
  void merge(const CountedSteps& other) { ++*steps, count += other.count; }
  int64_t finish() const { return count; }

  std::atomic<int64_t>* steps;
  int64_t count = 0;
};

}  // namespace

TEST_CASE("sorted rows are what a sort of the same rows gives") {
  std::mt19937 rng(1);
  SortedRows sorted;
  std::vector<std::pair<int, size_t>> model;
  std::vector<Value> listed;
  for (size_t row = 0; row < 3000; ++row) {
    if (!model.empty() && rng() % 10 < (row < 1500 ? 2U : 8U)) {
      const auto gone = model.begin() + static_cast<ptrdiff_t>(rng() % model.size());
      sorted.erase(gone->first, gone->second);
      model.erase(gone);
    } else {
      const std::pair item(static_cast<int>(rng() % 300), row);
      sorted.insert(item.first, row);
      model.insert(std::ranges::upper_bound(model, item), item);
    }
    if (row % 50 != 0 || model.empty()) continue;
    const size_t rank = rng() % model.size();
    REQUIRE(sorted[rank] == model[rank].first);
    std::vector<Value> wanted;
    wanted.reserve(model.size());
    for (const auto& item : model) wanted.emplace_back(item.first);
    for (const bool distinct : {false, true}) {
      if (distinct) wanted.erase(std::unique(wanted.begin(), wanted.end()), wanted.end());
      sorted.list(distinct, listed);
      REQUIRE((listed == wanted));
    }
    REQUIRE(sorted.distinctCount() == wanted.size());
  }
}

TEST_CASE("a window that keeps its values gives what a group of the same rows gives") {
  const Collection input = rows(160);
  for (const char* function :
       {R"($addToSet: "$n")", R"($median: {input: "$n", method: "approximate"})", R"($mergeObjects: {n: "$n"})",
        R"($push: "$n")", R"j($functor: {name: "percentile(30)", input: "$n"})j",
        R"($functor: {name: "count_distinct", input: "$n"})"}) {
    for (const auto& [bounds, from] : {std::pair(R"(["unbounded", 2])", -1000), {"[-9, 2]", -9}}) {
      const std::string grouped =
          concat(R"([{$lookup: {from: "same", let: {id: "$_id"}, as: "r", pipeline: [{$match: {$expr: {$and: [)",
                 R"({$gte: ["$_id", {$add: ["$$id", )", from, R"(]}]}, {$lte: ["$_id", {$add: ["$$id", 2]}]}]}}},)",
                 "{$group: {_id: null, r: {", function, R"(}}}]}}, {$project: {r: {$first: "$r.r"}}}])");
      INFO(grouped);
      CHECK((linesOf(overWindow(function, bounds), input) == linesOf(grouped, input)));
    }
  }
}

TEST_CASE("a window looks at each row a few times") {
  std::atomic<int64_t> steps = 0;
  Registry registry;
  const auto counting = [&](Reduce reduce) {
    changeParts(reduce).list->accept = [&](Value value) { return ++steps, !value.isNull(); };
    return reduce;
  };
  registry.addReduce("a", counting(reducers::set()));
  registry.addReduce("b", counting(reducers::median()));
  registry.addReduce("c", counting(reducers::countDistinct()));
  registry.addReduce("d", CountedSteps{&steps});
  const Collection input = rows();
  for (const char name : {'a', 'b', 'c', 'd'}) {
    for (const char* bounds : {R"(["unbounded", "current"])", R"(["current", "unbounded"])", "[-500, 500]"}) {
      steps = 0;
      linesOf(overWindow(concat("$functor: {name: \"", name, R"(", input: "$k"})"), bounds), input, &registry);
      INFO(name, bounds);
      CHECK(steps >= kRows);
      CHECK(steps <= kRows * (name == 'd' ? 100 : 3));
    }
  }
}

TEST_CASE("an integral over a wide window is the sum of its trapezia") {
  const std::string lines = linesOf(overWindow(R"($integral: {input: "$_id"})", "[-200, 100]"), rows(400));
  int id = 0;
  for (const std::string_view line : split(std::string_view(lines).substr(0, lines.size() - 1), '\n')) {
    const double from = std::max(id - 200, 0);
    const double to = std::min(id++ + 100, 399);
    REQUIRE(OwnedValue::parse(line)["r"] == (to * to - from * from) / 2);
  }
  CHECK(id == 400);
}

TEST_CASE("a lookup runs its stages once for a key that repeats") {
  std::atomic<int64_t> steps = 0;
  Registry registry;
  registry.addReduce("steps",
                     [&](Value /*key*/, const Values& values) { return steps += std::ssize(values), values[0]; });
  const std::string lines =
      linesOf(R"([{$lookup: {from: "same", localField: "k", foreignField: "k", as: "m", pipeline: [
      {$sort: {_id: -1}}, {$group: {_id: null, last: {$functor: {name: "steps", input: "$_id"}}}}]}},
      {$group: {_id: [{$first: "$m.last"}, "$k"]}}])",
              rows(), &registry);
  CHECK(lines == concat("{\"_id\":[", kRows - 2, ",0]}\n{\"_id\":[", kRows - 1, ",1]}\n"));
  CHECK(steps <= 2 * kRows);
}

TEST_CASE("a lookup's table gives a few candidates at a time, in memory and on disk") {
  const Runtime runtime({.threads = 1});
  const auto makeHasher = []() -> ForeignTable::Hasher {
    return [](const Batch& batch, size_t row, Arena&, std::vector<uint64_t>& hashes) {
      hashes.push_back(static_cast<uint64_t>(batch.document(row)["k"].asInt()) + 1);
    };
  };
  const Collection input = rows();
  for (const size_t budget : {size_t{4} << 10, size_t{4} << 20}) {
    PlanRun run(runtime, budget);
    const ForeignTable table(run, dataOf(input).opener(runtime)(PathSet::all()), makeHasher, budget);
    std::vector<ForeignTable::Ref> refs;
    Arena arena;
    int next = 0;
    for (ForeignTable::Ref from = 0; from != ForeignTable::kNone;) {
      from = table.find(std::array<uint64_t, 2>{1, 2}, from, 70, refs);
      REQUIRE(refs.size() <= 140);
      for (const ForeignTable::Ref ref : refs) REQUIRE(table.load(ref, arena)["_id"] == next++);
    }
    CHECK(next == kRows);
  }
}

TEST_CASE("a table that several workers index finds each hash's documents in order") {
  constexpr int64_t kCount = 80'000;
  // A quarter of the documents share 50 keys, so that some buckets are too full and most are not.
  const auto hashOf = [](int64_t id) { return mixedBits(static_cast<uint64_t>(id % 4 == 0 ? id % 200 : id)) | 1; };
  CollectionBuilder builder;
  for (int64_t id = 0; id < kCount; ++id) builder.add(Value(id));
  const Runtime runtime({.threads = 2});
  PlanRun run(runtime, 64 << 20);
  const auto makeHasher = [&]() -> ForeignTable::Hasher {
    return [&](const Batch& batch, size_t row, Arena&, std::vector<uint64_t>& hashes) {
      hashes.push_back(hashOf(batch.slot(row, 0).asInt()));
    };
  };
  const Collection input = builder.finish();
  const ForeignTable table(run, dataOf(input).opener(runtime)(PathSet::all()), makeHasher, 64 << 20);
  std::vector<ForeignTable::Ref> refs;
  Arena arena;
  for (int64_t id = 0; id < kCount; id += id < 200 || id % 4 != 3 ? 1 : 2) {
    if (id == 200) ++id;
    const uint64_t hash = hashOf(id);
    REQUIRE(table.find({&hash, 1}, 0, SIZE_MAX, refs) == ForeignTable::kNone);
    int64_t next = id;
    for (const ForeignTable::Ref ref : refs) next += table.load(ref, arena) == next ? 200 : 0;
    REQUIRE(next == id + (id % 4 == 0 ? kCount : 200));
    ForeignTable::Ref single = 0;
    table.findSingles({&hash, 1}, &single);
    REQUIRE((single == ForeignTable::kUnknown || (refs.size() == 1 && single == refs[0])));
  }
  table.findAll(refs = {});
  CHECK(refs.size() == kCount);
}

TEST_CASE("lines are told alike for offsets in any order") {
  std::mt19937 random(1);
  std::string text;
  while (text.size() < 100'000) text += std::string(random() % 40, 'x') + std::array{"\n", "\r\n", "\r"}[random() % 3];
  const std::string padded = text + std::string(64, '\n');
  LineCounter lines;
  size_t offset = 0;
  for (int round = 0; round < 5000; ++round) {
    offset = round % 4 == 0 ? random() % (text.size() + 1) : std::min<size_t>(offset + random() % 20'000, text.size());
    if (offset != 0 && text[offset - 1] == '\r' && text[offset] == '\n') ++offset;
    REQUIRE(lines.endsBefore({padded.data(), text.size()}, offset) == countLineEnds({text.data(), offset}));
  }
}

TEST_CASE("a search of a long array is right after the array has changed in place") {
  std::vector<Value> elements;
  elements.reserve(200);
  for (int i = 0; i < 200; ++i) elements.emplace_back(i * 77 % 200);
  for (int i = 0; i < 200; ++i) REQUIRE(hasElement(elements, i * 1.0));
  for (Value& element : elements) element = 300 - element.asInt();
  for (int i = 0; i < 400; ++i) REQUIRE(hasElement(elements, i) == (i > 100 && i <= 300));
}
