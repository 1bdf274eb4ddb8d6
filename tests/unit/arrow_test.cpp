// The C interface's rules of ownership, under the sanitizers. tests/python has real producers and consumers.
#include "mapfold/arrow.hpp"

#include <doctest/doctest.h>

#include <cerrno>
#include <cstring>

#include "api/arrow/owned.hpp"

namespace mapfold {
namespace {

using arrow::Owned;

/// Every field is in every document, as it is after Arrow.
Collection rowsOfAllTypes(int count) {
  const OwnedValue full = OwnedValue::parse(
      R"({ok: true, x: 0.5, d: NumberDecimal("-1.25"), t: "é", at: {$exactDate: "1969-12-31T23:59:59.999999Z"},
          b: BinData(0, "/w=="), u: UUID("00000000-0000-0000-0000-000000000007"), l: [[1, null], [], null]})");
  const OwnedValue empty =
      OwnedValue::parse("{ok: null, x: null, d: null, t: null, at: null, b: null, u: null, l: null}");
  CollectionBuilder builder;
  for (int n = 0; n < count; ++n)
    builder.add(object({{"n", n}, {"s", n % 7 == 6 ? Value(nullptr) : n % 11 == 10 ? view(empty) : view(full)}}));
  return builder.finish();
}

std::vector<OwnedValue> valuesOf(const Collection& documents, const Execution& execution = {}) {
  std::vector<OwnedValue> all;
  documents.forEach([&](const Document& document) { all.emplace_back(document); }, {.execution = execution});
  return all;
}

TEST_CASE("documents go through Arrow unchanged, at any thread count and chunk size") {
  const Collection rows = rowsOfAllTypes(3000);
  for (const unsigned threads : {1U, 3U}) {
    const Execution execution{.threads = threads, .chunkBytes = size_t{100} * threads};
    ArrowArrayStream stream = writeArrow(rows, {.execution = execution});
    const Collection once = readArrow(&stream);
    CHECK((stream.release == nullptr));
    CHECK((valuesOf(once, execution) == valuesOf(rows)));
    CHECK_THROWS_WITH(once.count(), "arrow: an Arrow stream can be read only once: read it into a table first");
  }
}

TEST_CASE("the microseconds of a date from Arrow are written, and try does not hide their cutting") {
  const auto selected = [](const std::string& select) {
    ArrowArrayStream stream = writeArrow(rowsOfAllTypes(1));
    return valuesOf(readArrow(&stream).find({.select = select})).at(0);
  };
  CHECK((selected(R"(text(s.at, "%f"))") == "999999"));
  CHECK_THROWS_WITH(selected("try(s.at - s.at)"), doctest::Contains("has whole milliseconds"));
}

TEST_CASE("a table is opened for each job, and told the columns that it reads") {
  ArrowTable::Columns asked;
  const auto open = [&](const ArrowTable::Columns& columns) {
    asked = columns;
    return writeArrow(rowsOfAllTypes(5));
  };
  const Collection tables = readArrow({{"a", open}, {"b", open}});
  CHECK(tables.mapReduce("emit(source(), n)", "sum").results.toJson() ==
        parseJson(R"([{_id: "a", value: 10}, {_id: "b", value: 10}])"));
  CHECK(asked == std::vector<std::string>{"n"});
  CHECK(valuesOf(tables).size() == 10);
  CHECK(!asked);
}

TEST_CASE("a child that was moved out outlasts its batch and its stream") {
  Owned<ArrowArray> child;
  {
    Owned<ArrowArrayStream> stream(writeArrow(rowsOfAllTypes(3)));
    Owned<ArrowArray> batch;
    REQUIRE(stream.get_next(&stream, &batch) == 0);
    child = Owned<ArrowArray>(std::exchange(*batch.children[0], {}));
    Owned<ArrowArray> end;
    CHECK(stream.get_next(&stream, &end) == 0);
    CHECK((end.release == nullptr));
  }
  CHECK(static_cast<const int64_t*>(child.buffers[1])[2] == 2);
}

TEST_CASE("a stream that fails with no message gives that of its code") {
  ArrowArrayStream stream = writeArrow(rowsOfAllTypes(1));
  stream.get_next = [](ArrowArrayStream*, ArrowArray*) { return EIO; };
  stream.get_last_error = [](ArrowArrayStream*) -> const char* { return nullptr; };
  const std::string message = std::string("rows: the Arrow stream failed: ") + std::strerror(EIO);
  CHECK_THROWS_WITH(readArrow(&stream, "rows").count(), message.c_str());
}

}  // namespace
}  // namespace mapfold
