#pragma once

#include <vector>

#include "base/arena.hpp"
#include "base/bytes.hpp"
#include "mapfold/value.hpp"

namespace mapfold {

/// Validates BSON documents and gives values that point into their bytes and the arena. A symbol becomes a string, and
/// the two other retired types become the objects that Extended JSON spells them as.
class BsonReader {
 public:
  explicit BsonReader(Arena& arena) : arena_(arena) {}

  Value read(ByteReader& in, size_t maxBytes);

 private:
  Value readContainer(ByteReader& in, bool isArray, int depth);
  Value readElement(uint8_t code, ByteReader& in, int depth);
  Value objectOf(std::initializer_list<Field> fields);

  Arena& arena_;
  std::vector<Field> fields_;
};

/// Throws for what BSON cannot hold: a document that is no object, or a NUL in a name.
void appendBson(Buffer& out, Value document);

}  // namespace mapfold
