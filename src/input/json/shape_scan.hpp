#pragma once

#include <vector>

#include "input/chunks/batch_builder.hpp"
#include "input/json/indexed_parser.hpp"
#include "input/json/record_keys.hpp"

namespace mapfold {

/// Reads documents into rows by following the edges of their `Shapes`. It builds only the values that a row has a slot
/// for, and validates all others.
///
/// Where many documents in a row take the same edges, it reads a batch of them one edge at a time: in such a loop each
/// branch goes the same way.
class ShapeScan {
 public:
  enum class Stop {
    Ended,    ///< By the sink.
    Filled,   ///< The batch's next row has the last document, but is not added. The parser is just after it.
    Refused,  ///< The parser is at the last document, which is not strict JSON, or no object or array.
  };
  /// What stands between the documents of a run, besides white space.
  enum class Separator { None, LineEnd, Comma };

  /// The parser must have the batch's layout and arena.
  ShapeScan(IndexedParser& parser, BatchBuilder& batch) : parser_(parser), batch_(batch) {}

  /// Reads documents from the parser's place on, and adds each that another object follows and that has at most
  /// `maxBytes`. Marks are offsets, and `start` gets the last. With `keys`, a name follows each comma.
  Stop readRun(Separator separator, size_t maxBytes, size_t& start, const RecordKeys* keys = nullptr);

 private:
  /// What lets a run go on after a document.
  struct Run {
    [[gnu::always_inline]] bool goesOn(Token start, Token after) const {
      return text[*after] == (commas != 0 ? ',' : '{') && text[after[commas]] == '{' && after[-1] - *start < maxBytes &&
             (isPlain || (lines ? isLineEnd(text[*after - 1]) : RecordKeys::isPlainName(text, after)));
    }

    const char* text;
    /// The tokens between two documents.
    size_t commas;
    size_t maxBytes;
    /// Neither a line end nor a name must stand between them.
    bool isPlain;
    bool lines;
  };
  /// An edge, and the token where it starts. A null token refuses the document.
  struct Step {
    Token token;
    Edge* edge;
  };
  /// Why `readRows` returns. Its last document is in the next row but not added, unless it says `Full` or `Alike`.
  enum class Pause { Full, Alike, Filled, Refused };

  /// `read(token, row)` gives the token after a document, or null.
  template <class Read>
  Pause readRows(Run run, size_t alikeEnough, const Read& read);
  Pause readRows(Run run);
  template <class Vectors, class Note>
  Token follow(Token token, Edge* edge, Field* row, const Note& note);
  Step recover(Token token, Edge& last, Field* row);
  Step skipUnusual(Token value, const Edge& edge);
  void keepRows(size_t count);

  /// False if the sink ended the chunk.
  bool readAlike(Run run);
  /// Sets `steps_` from the next document. False if edges do not cover all of it.
  bool trace();
  /// Fills rows and marks for up to `count` documents that take `steps_`. Returns for how many.
  size_t readColumns(Run run, size_t count);
  void prepareRows(size_t count);
  Token keepAny(Token token, Value& value, const Edge& edge);

  IndexedParser& parser_;
  BatchBuilder& batch_;
  const RecordKeys* keys_ = nullptr;
  /// The last has no edge, and marks the document's end.
  std::vector<Step> steps_;
  /// Those that no step is sure to overwrite.
  std::vector<size_t> blankSlots_;
  /// After so many documents with as many tokens each, the next are expected to be alike.
  size_t alikeEnough_ = 2;
};

}  // namespace mapfold
