#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "base/arena.hpp"

/// The syntax of CSV. A quote opens a quoted cell only as the cell's first byte, and is plain text elsewhere. Each CR
/// and each LF outside quotes ends a row, so CR LF gives an empty one.
namespace mapfold {

/// Where the cells and rows of a text are, found 64 bytes at a time. One is reused for many texts.
class CsvIndex {
 public:
  /// The text starts with a row, and its end ends one.
  void build(std::string_view text, char delimiter);

  /// Cell `i` runs from `starts()[i]` to the byte before `starts()[i + 1]`.
  const uint32_t* starts() const { return starts_.data(); }
  /// For each row, the number of the first cell after it.
  std::span<const uint32_t> rowEnds() const { return {rowEnds_.data(), rows_}; }
  /// The offsets at which a cell goes on after its closing quote.
  std::span<const uint32_t> strayText() const { return strayText_; }
  /// The last cell's quote is never closed.
  bool endsInQuotes() const { return endsInQuotes_; }

 private:
  void scan(std::string_view text, char delimiter);
  void scanWithAvx2(std::string_view text, char delimiter);

  std::vector<uint32_t> starts_;
  std::vector<uint32_t> rowEnds_;
  std::vector<uint32_t> strayText_;
  size_t rows_ = 0;
  bool endsInQuotes_ = false;
};

/// Just after the last line end outside quotes, or zero. The text starts with a row. Most often it takes only a look
/// at the last quote.
size_t afterLastRow(std::string_view text, char delimiter);

/// Just after the quote that closes the one at `open`, or npos.
size_t afterClosingQuote(std::string_view text, size_t open);

/// The content of a cell that starts with a quote. None if it does not end with its closing quote.
std::optional<std::string_view> unquote(std::string_view cell, Arena& arena);

}  // namespace mapfold
