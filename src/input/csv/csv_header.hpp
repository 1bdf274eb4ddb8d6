#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "input/listing/files.hpp"

namespace mapfold {

/// The first row of a CSV file that is not empty.
struct CsvHeader {
  /// None if the text does not hold it yet or, at the file's `end`, has none. `delimiter` is NUL unless the user gave
  /// one.
  static std::optional<CsvHeader> read(std::string_view text, bool end, const InputFile& file, char delimiter);

  char delimiter = ',';
  /// One for each cell.
  std::vector<std::string> names{};
  /// Columns with no name, such as a spreadsheet leaves at its right, which have to stay empty. A first column may
  /// have no name and yet values, as the index of a data frame has.
  std::vector<size_t> unnamed{};
  /// Its names have spaces around them, as in `a, b`, so those around the cells are no data either.
  bool isPadded = false;
  std::string text{};
  uint64_t line = 1;
  /// Where the rows after it start in the file's text.
  size_t end = 0;
};

/// The character that `ReadOptions::delimiter` means, or NUL if it is empty. Anything else is a usage error.
char parseDelimiter(const std::string& written);

std::string_view withoutPadding(std::string_view cell);

/// As programs and spreadsheets write them.
inline bool spellsBoolean(std::string_view cell) {
  return cell.size() == 4 ? cell == "true" || cell == "TRUE" || cell == "True"
                          : cell == "false" || cell == "FALSE" || cell == "False";
}

/// For messages about a header that may be none.
inline constexpr std::string_view kTitleAdvice = "if the file starts with a title, remove the lines above the header";

}  // namespace mapfold
