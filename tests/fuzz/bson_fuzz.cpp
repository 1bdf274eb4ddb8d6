// Any bytes give a document or an Error, whatever paths are wanted. A document is the same after it is written and read
// again.
#include "fuzz.hpp"
#include "support/scan_check.hpp"
#include "value/bson.hpp"
#include "value/limits.hpp"

using namespace mapfold;

void fuzz(std::string_view input) {
  Arena arena;
  BsonReader reader(arena);
  Value document;
  std::string fault;
  try {
    ByteReader bytes(input);
    document = reader.read(bytes, kMaxDocumentBytes);
  } catch (const Error& error) {
    fault = error.what();
  }
  PathSet paths;
  for (const char* path : {"a", "b.a", "b.b.0"}) paths.add(splitPath(path));
  const RowLayout layout(paths);
  std::vector<Field> wanted(layout.width());
  std::vector<Field> found(layout.width());
  layout.fill(wanted.data(), 0, document);
  try {
    ByteReader bytes(input);
    reader.readRow(bytes, kMaxDocumentBytes, layout, found.data());
    require(testing::spellRow(found.data(), found.size()) == testing::spellRow(wanted.data(), wanted.size()),
            "the rows differ");
  } catch (const Error& error) {
    require(fault == error.what(), "the faults differ");
  }
  if (!document.exists()) return;
  Buffer written;
  appendBson(written, document);
  ByteReader again(written.view());
  require(reader.read(again, kMaxDocumentBytes).toString() == document.toString() && again.atEnd(),
          "writing changes " + document.toString());
}
