#pragma once

#include <optional>
#include <string_view>

#include "value/json/json_reader.hpp"

namespace mapfold {

/// Judges a top-level document that starts at `start` and has that fault. If it is one bad line of JSON lines, returns
/// where the line ends. None if the lines after it look like more of it, so that the next document's start is in doubt.
std::optional<size_t> endOfBadLine(std::string_view text, size_t start, const SyntaxError& fault);

/// Whether the top-level document at `start` follows another on its line. `before` is the byte in front of the text.
bool followsOnLine(std::string_view text, size_t start, char before);

/// Reads the documents that follow the first of a line, which starts at `start` and has just been read. A line is
/// skipped whole or not at all, so none of them counts until all are known to be sound.
void readRestOfLine(JsonReader& reader, size_t start);

/// The run of bad lines that starts with such a document. Those after the first are known to be bad with no parse,
/// which would cost an exception for each, and for cut lines a walk through hundreds of others.
class BadLines {
 public:
  /// With npos for `start`, there are none.
  BadLines(std::string_view text, size_t start, const SyntaxError& fault) : text_(text), fault_(fault), start_(start) {}

  /// Moves to the first line, or the next. False if there is none.
  bool next();
  size_t start() const { return start_; }
  size_t end() const { return end_; }
  std::string_view text() const { return text_.substr(start_, end_ - start_); }

 private:
  bool sharesFault(size_t start, size_t end) const;

  std::string_view text_;
  const SyntaxError& fault_;
  size_t start_;
  size_t end_ = 0;
};

}  // namespace mapfold
