#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.hpp"
#include "input/listing/files.hpp"

namespace mapfold {

/// The row of a CSV file that names its columns, or the names that were given in its place.
struct CsvHeader {
  /// None if the text does not tell it yet or, at the file's `end`, has none.
  static std::optional<CsvHeader> read(std::string_view text, bool end, const InputFile& file, const ReadOptions& read);
  /// What the rows after the first chunk need.
  void save(Buffer& out) const;
  static CsvHeader load(ByteReader& in);

  char delimiter = ',';
  /// One for each cell.
  std::vector<std::string> names{};
  /// Columns with no name, such as a spreadsheet leaves at its right, which have to stay empty. A first column may
  /// have no name and yet values, as the index of a data frame has.
  std::vector<size_t> unnamed{};
  /// Its names have spaces around them, as in `a, b`, so those around the cells are no data either.
  bool isPadded = false;
  /// It was not asked for, and has a number or a date for a name.
  bool looksLikeData = false;
  /// Empty if the file has no header.
  std::string text{};
  uint64_t line = 1;
  /// Where the rows after it start in the file's text.
  size_t end = 0;
  /// The first of the lines above it that were passed over unasked.
  std::string title{};
};

/// The character that `ReadOptions::delimiter` means, or NUL if it is empty. Anything else is a usage error.
char parseDelimiter(const std::string& written);

/// For messages about a header that may be none.
std::string adviceOnHeader();

}  // namespace mapfold
