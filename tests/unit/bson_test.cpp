#include "value/bson.hpp"

#include <doctest/doctest.h>

#include "support/random_values.hpp"
#include "support/scan_check.hpp"
#include "value/limits.hpp"

using namespace mapfold;
using namespace std::string_literals;

namespace {

std::string sized(const std::string& body) {
  Buffer bytes;
  bytes.appendRaw(static_cast<uint32_t>(body.size() + 4));
  return concat(bytes.view(), body);
}

std::string documentOf(const std::string& elements) { return sized(elements + '\0'); }

/// The row, or the error.
std::string reading(const std::string& bson, const RowLayout& layout, bool buildAll) {
  Arena arena;
  BsonReader reader(arena);
  ByteReader bytes(bson);
  std::vector<Field> row(layout.width(), {"", "stale"});
  try {
    if (buildAll) {
      layout.fill(row.data(), 0, reader.read(bytes, kMaxDocumentBytes));
    } else {
      reader.readRow(bytes, kMaxDocumentBytes, layout, row.data());
    }
  } catch (const Error& error) {
    return error.what();
  }
  return concat(testing::spellRow(row.data(), row.size()), bytes.rest().size());
}

}  // namespace

TEST_CASE("a symbol, a DBPointer and code with scope are written as they were read") {
  const std::string text = "\3\0\0\0ab\0"s;
  const std::string symbol = "\x0es\0"s + text;
  const std::string bson =
      documentOf(symbol + "\x0cp\0"s + text + "0123456789ab" + "\x0fw\0"s + sized(text + documentOf(symbol)));
  Arena arena;
  ByteReader bytes(bson);
  const OwnedValue document = BsonReader(arena).read(bytes, kMaxDocumentBytes);
  CHECK(document["s"] == "ab");
  CHECK(document.at("w.$scope.s") == "ab");
  Buffer written;
  appendBson(written, document);
  CHECK(toHex(written.view()) == toHex(bson));
}

TEST_CASE("a row of BSON has the values and the faults of the whole document") {
  testing::RandomJson random(5);
  for (int round = 0; round < 3000; ++round) {
    PathSet paths = round % 20 == 0 ? PathSet::all() : PathSet();
    for (size_t count = random.below(4); count > 0; --count)
      paths.add(splitPath(random.oneOf({"a", "b", "a.a", "a.b.a", "b.b", "b.0"})));
    const RowLayout layout(paths);
    Buffer written;
    appendBson(written, view(OwnedValue::parse(concat(R"({"a":{"b":)", random.value(3), R"(,"a":)", random.value(),
                                                      R"(},"b":)", random.value(3), '}'))));
    std::string bson(written.view());
    CAPTURE(round);
    REQUIRE(reading(bson, layout, false) == reading(bson, layout, true));
    bson[random.below(bson.size())] = "ab\0\1\3\4\x80"s[random.below(7)];
    REQUIRE(reading(bson, layout, false) == reading(bson, layout, true));
  }
}

TEST_CASE("text in BSON must be UTF-8 at any length, even if no one reads it") {
  const RowLayout nothing{PathSet()};
  for (size_t size = 0; size < 110; ++size) {
    for (const std::string& end : {"é"s, "\xe9"s}) {
      const std::string text = std::string(size, 'x') + end + '\0';
      Buffer length;
      length.appendRaw(static_cast<uint32_t>(text.size()));
      for (const std::string& element : {'\x0a' + text, concat("\2a\0"s, length.view(), text)}) {
        const std::string result = reading(documentOf(element) + std::string(40, 'x'), nothing, false);
        CHECK(result.starts_with("its text is not UTF-8") == (end.size() == 1));
      }
    }
  }
}
