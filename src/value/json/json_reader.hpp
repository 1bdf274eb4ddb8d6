#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/arena.hpp"
#include "mapfold/value.hpp"

namespace mapfold {

/// A fault in a text. Whoever knows the file turns it into an `Error`.
class SyntaxError : public Error {
 public:
  SyntaxError(const std::string& cause, size_t at, bool ranOut, std::vector<size_t> open = {})
      : Error(cause), offset(at), atEnd(ranOut), openObjects(std::move(open)) {}

  /// The cause, and the text around the fault.
  std::string explain(std::string_view text) const;

  size_t offset;
  /// The text ran out: with more of it, there may be no fault.
  bool atEnd;
  /// Where the objects start that are open at the fault, from the outermost.
  std::vector<size_t> openObjects;
};

/// The relaxed reader: JSON, Extended JSON, NaN and Infinity, and mongo shell syntax (bare names, single quotes,
/// trailing commas, comments, /regex/, `ObjectId(...)`). Values point into the text and the arena.
/// Faults are thrown as `SyntaxError`.
class JsonReader {
 public:
  JsonReader(std::string_view text, Arena& arena) : text_(text), arena_(arena) {}

  void restart(std::string_view text) {
    text_ = text;
    seek(0);
  }
  std::string_view text() const { return text_; }
  size_t position() const { return at_; }
  void seek(size_t position) {
    at_ = tokenEnd_ = position;
    openObjects_.clear();
  }

  /// Passes white space and comments. False at the end of the text.
  bool skipSpace();
  /// The first character of the next token, or NUL at the end.
  char peek() { return skipSpace() ? text_[at_] : '\0'; }
  /// Consumes `token` if it is next.
  bool take(char token);

  /// `depth` is the number of containers that are open already.
  Value readValue(int depth = 0);
  /// A field's name and the colon after it.
  std::string_view readName();

  /// For an unwanted next token. If that stands on a later line, the fault is placed where the previous line broke off.
  [[noreturn]] void fail(const std::string& expectation) const;
  [[noreturn]] void failAt(size_t offset, const std::string& cause, bool atEnd = false) const;

 private:
  Value readAny(int depth);
  Value readObject(int depth);
  /// Reads values up to `closer` into the arena.
  std::span<const Value> readList(char closer, int depth);
  std::string_view readString();
  Value readNumeral();
  Value readRegex();
  Value readWord(int depth);
  std::string_view scanWord(bool dots);
  void skipComment();
  void checkUtf8(size_t start, size_t end) const;

  std::string_view text_;
  Arena& arena_;
  size_t at_ = 0;
  size_t tokenEnd_ = 0;
  std::vector<Field> fields_;
  std::vector<Value> elements_;
  std::vector<size_t> openObjects_;
};

/// The offset of the last `{` or `[` that starts a line after a line that ends with `}` or `]`, or npos. With no comma
/// between them, the two are separate documents, whatever came before.
size_t lastDocumentBoundary(std::string_view text);

}  // namespace mapfold
