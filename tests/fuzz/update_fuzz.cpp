// [QUERY, UPDATE, DOCUMENT, ARRAY FILTERS]: an update gives an Error, or a document with the same _id that can be
// stored and read back.
#include "fuzz.hpp"
#include "session/update/update.hpp"
#include "store/document_walk.hpp"
#include "value/limits.hpp"

using namespace mapfold;

void fuzz(std::string_view input) {
  Buffer stored;
  OwnedValue changed;
  try {
    const OwnedValue parts = OwnedValue::parse(input);
    const Update update(parts[0], parts[1], parts[3]);
    Arena arena;
    const bool matches = Filter(parts[0]).matches(Document(parts[2]), arena);
    changed = matches ? update.apply(parts[2], arena) : update.makeNew(arena);
    require(changed.isObject(), "the result is no object");
    require(!matches || changed["_id"] == parts[2]["_id"], "the _id has changed");
    appendStored(stored, changed, false, kMaxDocumentBytes);
  } catch (const Error& error) {
    return require(*error.what() != '\0', "an error has no text");
  }
  require(OwnedValue::parse(stored.view()) == changed, "the stored document reads back as another");
}
