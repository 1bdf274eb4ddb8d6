// Any bytes give a document or an Error, and a document is the same after it is written and read again.
#include "fuzz.hpp"
#include "value/bson.hpp"
#include "value/limits.hpp"

using namespace mapfold;

void fuzz(std::string_view input) {
  Arena arena;
  BsonReader reader(arena);
  Value document;
  try {
    ByteReader bytes(input);
    document = reader.read(bytes, kMaxDocumentBytes);
  } catch (const Error&) {
    return;
  }
  Buffer written;
  appendBson(written, document);
  ByteReader again(written.view());
  require(reader.read(again, kMaxDocumentBytes).toString() == document.toString() && again.atEnd(),
          "writing changes " + document.toString());
}
