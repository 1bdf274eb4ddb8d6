#pragma once

#include "input/batch_builder.hpp"
#include "input/indexed_parser.hpp"

namespace mapfold {

/// Reads documents into rows by following the edges of their `Shapes`. It builds only the values that a row has a slot
/// for, and validates all others.
class ShapeScan {
 public:
  enum class Stop {
    Ended,    ///< By the sink.
    Filled,   ///< The batch's next row has the last document, but is not added. The parser is just after it.
    Refused,  ///< The parser is at the last document, which is not strict JSON, or no object or array.
  };
  /// What stands between the documents of a run, besides white space. With `Other`, a run has one document.
  enum class Separator { None, Comma, Other };

  /// The parser must have the batch's layout and arena. `portably` is for tests: it keeps to the instructions that
  /// every processor has.
  ShapeScan(IndexedParser& parser, BatchBuilder& batch, bool portably = false);

  /// Reads documents from the parser's place on, and adds each that another object follows and that has at most
  /// `maxBytes`. Marks are offsets, and `start` gets the last.
  Stop readRun(Separator separator, size_t maxBytes, size_t& start) {
    return (this->*run_)(separator, maxBytes, start);
  }

 private:
  template <class Vectors>
  Stop run(Separator separator, size_t maxBytes, size_t& start);
  Stop runPortably(Separator separator, size_t maxBytes, size_t& start);
  Stop runWithAvx2(Separator separator, size_t maxBytes, size_t& start);
  template <class Vectors>
  Token follow(Token token, Edge* edge, Field* row);

  /// Where to go on. A null token refuses the document.
  struct Step {
    Token token;
    Edge* edge;
  };
  Step recover(Token token, Edge& last, Field* row);
  Step skipUnusual(Token value, const Edge& edge);

  IndexedParser& parser_;
  BatchBuilder& batch_;
  Stop (ShapeScan::*run_)(Separator, size_t, size_t&) = &ShapeScan::runPortably;
};

}  // namespace mapfold
