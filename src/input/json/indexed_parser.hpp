#pragma once

#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "base/arena.hpp"
#include "base/instruction_set.hpp"
#include "input/json/plain_values.hpp"
#include "input/json/shapes.hpp"
#include "input/json/token_index.hpp"
#include "value/batch.hpp"
#include "value/partial.hpp"

namespace mapfold {

/// The fast reader of strict JSON. It walks a chunk's `TokenIndex`, validates what that has not, and builds values that
/// point into the text. It only says no: `JsonReader` then gives the document a second reading, or names the fault.
///
/// This class reads values of any shape. `ShapeScan` reads whole documents, and leaves to it what has no edge.
class IndexedParser {
 public:
  explicit IndexedParser(Arena& arena, const RowLayout& layout = RowLayout::whole(),
                         InstructionSet set = bestInstructionSet());

  /// `text` must be followed by a NUL and `Buffer::kPadding`. False if some part is not strict JSON.
  bool index(std::string_view text);

  /// Moves forward to the token at `offset`. False if the index has none there.
  bool seek(size_t offset);
  /// Reads the object or array at the current token. It lives as long as the text and the arena's values.
  bool parse(Value& value);
  /// Only validates it.
  bool skip();

  size_t offset() const { return *token_; }
  /// The first character of the current or the next token. NUL at the end.
  char peek(int ahead = 0) const { return text_[token_[ahead]]; }
  void advance() { ++token_; }
  /// Just after what was last read.
  size_t parsedEnd() const { return token_[-1] + 1; }

 private:
  friend class ShapeScan;

  /// Moves to `after`, the end of a document. False if that is null.
  bool finish(Token after);

  // Each returns the token after what it read, or null. `depth` is the number of containers around the value, or
  // around the members.

  // These build. `room` is free stack for the members of open containers. `names` are expected in the next object.
  template <class Words = PortableWords>
  Token readValue(Token token, Value& value, char* room, int depth, Edge* names);
  Token readObject(Token token, Value& value, char* room, int depth, Edge* names);
  Token readArray(Token token, Value& value, char* room, int depth, Edge* names);
  /// Goes on with an object after its `known` fields.
  Token readUnknownFields(Token token, Value& value, std::span<Field> known, int depth);
  Token closeObject(Token token, Value& value, std::span<Field> fields, uint64_t suspects);
  template <class Words = PortableWords>
  bool readString(Token token, std::string_view& text);
  /// Gives no data for a bad escape.
  std::string_view readEscapedString(std::string_view raw);
  bool readScalar(Token token, Value& value);
  bool finishUnusualObject(std::span<Field>& fields, uint64_t suspects, Value& value);

  // These only validate. Members are read from the start of one to the closing bracket.
  Token skipValue(Token token, int depth);
  Token skipUnusualValue(Token token, int depth);
  Token skipWrapper(Token token, int depth);
  Token skipFields(Token token, int depth);
  Token skipElements(Token token, int depth);

  // These build what a slot of a row wants, and validate the rest.
  Token fillValue(Token token, Field* row, size_t slot, int depth);
  Token fillFields(Token token, Field* row, size_t slot, int depth);
  /// Makes the slot an object that has no fields so far.
  void openObject(Field* row, size_t slot) const;

  Arena& arena_;
  const RowLayout& layout_;
  const InstructionSet set_;
  /// For each slot, `bitOfName` of its children.
  std::vector<uint64_t> wantedNames_;
  TokenIndex index_;
  Shapes shapes_;
  std::unique_ptr<char[]> stack_;
  size_t stackCapacity_ = 0;
  const char* text_ = nullptr;
  const char* end_ = nullptr;
  bool hasEscapes_ = false;
  Token token_ = nullptr;
};

inline bool IndexedParser::finish(Token after) {
  if (after != nullptr) token_ = after;
  return after != nullptr;
}

template <class Words>
[[gnu::always_inline]] inline bool IndexedParser::readString(Token token, std::string_view& text) {
  text = rawString(text_, token);
  if (hasEscapes_ && mayHaveEscape<Words>(text)) [[unlikely]] {
    text = readEscapedString(text);
    return text.data() != nullptr;
  }
  return true;
}

template <class Words>
[[gnu::always_inline]] inline Token IndexedParser::readValue(Token token, Value& value, char* room, int depth,
                                                             Edge* names) {
  const char* start = text_ + token[0];
  if (*start == '"') {
    std::string_view text;
    if (!readString<Words>(token, text)) return nullptr;
    value = text;
    return token + 1;
  }
  if (isDigit(*start) && readPlainInteger<Words>(start, token[1] - token[0], value)) return token + 1;
  if (*start == '{') return readObject(token + 1, value, room, depth + 1, names);
  if (*start == '[') return readArray(token + 1, value, room, depth + 1, names);
  return readScalar(token, value) ? token + 1 : nullptr;
}

inline void IndexedParser::openObject(Field* row, size_t slot) const {
  const RowLayout::Slot& node = layout_.slots()[slot];
  // A repeated name: nothing of its earlier value may stay.
  if (row[slot].value.exists()) layout_.fill(row, slot, {});
  row[slot].value = partOfObject({row + node.first, node.count});
}

}  // namespace mapfold
