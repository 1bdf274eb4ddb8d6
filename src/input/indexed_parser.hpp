#pragma once

#include <memory>
#include <string_view>

#include "base/arena.hpp"
#include "mapfold/value.hpp"

namespace mapfold {

class KnownNames;
struct KnownName;
struct NameChoice;

/// The fast reader of strict JSON. simdjson indexes a chunk's tokens and checks its UTF-8; this walks the index,
/// validates the rest and builds values that point into the text. It only says no: `JsonReader` then gives the document
/// a second reading, or names the fault.
class IndexedParser {
 public:
  explicit IndexedParser(Arena& arena);
  ~IndexedParser();

  /// `text` must be followed by a NUL and `Buffer::kPadding`. False if some part is not strict JSON.
  bool index(std::string_view text);

  /// Moves forward to the token at `offset`. False if the index has none there.
  bool seek(size_t offset);
  /// Reads the object or array at the current token. It lives until the next call, and while the arena does.
  bool parse(Value& value);

  size_t offset() const { return *token_; }
  /// The first character of the current or the next token. NUL at the end.
  char peek(int ahead = 0) const { return text_[token_[ahead]]; }
  void advance() { ++token_; }
  /// Just after what `parse` read.
  size_t parsedEnd() const { return token_[-1] + 1; }

 private:
  using Token = const uint32_t*;
  struct Index;

  // Each returns the token after what it read, or null. `room` is free stack for the members of open containers.
  // `names` are those expected first in the next object.
  Token readValue(Token token, Value& value, char* room, int depth, NameChoice& names);
  Token readObject(Token token, Value& value, char* room, int depth, NameChoice& names);
  Token readArray(Token token, Value& value, char* room, int depth, NameChoice& names);
  /// Goes on with an object after its `known` fields.
  Token readUnknownFields(Token token, Value& value, std::span<Field> known, int depth);
  Token closeObject(Token token, Value& value, std::span<Field> fields, int depth, uint64_t suspects);
  KnownName* learnName(Token token, NameChoice& names, std::span<const Field> earlier);
  bool readString(Token token, std::string_view& text);
  bool readEscapedString(std::string_view& text);
  bool readScalar(Token token, Value& value);
  bool finishUnusualObject(std::span<Field>& fields, uint64_t suspects, Value& value);
  void findBackslash(const char* from);

  Arena& arena_;
  std::unique_ptr<Index> index_;
  std::unique_ptr<KnownNames> names_;
  const char* text_ = nullptr;
  const char* end_ = nullptr;
  const char* backslash_ = nullptr;  ///< The first one that is not behind the current token.
  Token token_ = nullptr;
  char* stack_ = nullptr;
};

}  // namespace mapfold
