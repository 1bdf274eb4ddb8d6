#pragma once

#include <vector>

#include "base/arena.hpp"
#include "base/bytes.hpp"
#include "mapfold/value.hpp"

namespace mapfold {

class RowLayout;

/// BSON's retired symbol is a string with a mark, which only those heed that store it.
inline Value symbolOf(std::string_view text) { return Value::fromBytes(Type::String, text, 1); }
inline bool isSymbol(Value value) { return value.isString() && value.binarySubtype() == 1; }

/// Validates BSON documents and gives values that point into their bytes and the arena. A DBPointer, and code with
/// scope, become the objects that Extended JSON spells them as.
class BsonReader {
 public:
  explicit BsonReader(Arena& arena) : arena_(arena) {}

  Value read(ByteReader& in, size_t maxBytes);
  /// As `layout.fill(row, 0, read(...))`, but it builds only what the row wants.
  void readRow(ByteReader& in, size_t maxBytes, const RowLayout& layout, Field* row);

 private:
  void start(const ByteReader& in, size_t maxBytes);
  /// `visit(name, code, body)` must read the element's content from `body`.
  template <class Visit>
  void forEachElement(ByteReader& in, int depth, const Visit& visit);
  std::string_view readName(ByteReader& in) const;
  std::string_view readString(ByteReader& in) const;

  void fillObject(ByteReader& in, const RowLayout& layout, Field* row, size_t slot, int depth);
  void skipElement(uint8_t code, ByteReader& in, int depth);
  void skipContainer(ByteReader& in, int depth);
  Value readContainer(ByteReader& in, bool isArray, int depth);
  Value readElement(uint8_t code, ByteReader& in, int depth);
  Value objectOf(std::initializer_list<Field> fields);

  Arena& arena_;
  std::vector<Field> fields_;
  const char* readableEnd_ = nullptr;
};

/// Gives back the retired types as `BsonReader` found them. Throws for what BSON cannot hold: a document that is no
/// object, or a NUL in a name.
void appendBson(Buffer& out, Value document);

}  // namespace mapfold
