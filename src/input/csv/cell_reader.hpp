#pragma once

#include <span>

#include "base/digits.hpp"
#include "input/csv/table.hpp"
#include "input/format.hpp"

namespace mapfold {

/// Gives the cells of one worker's rows the types of their columns, and reports to the table what they show.
class CellReader {
 public:
  struct Column : Table::Reading {
    /// The commonest cells of these need no call.
    enum class Quick : uint8_t { None, Text, Number };

    size_t index;
    Quick quick;
  };

  explicit CellReader(const ParserContext& context);

  void beginFile(const CsvHeader& header);
  /// `text` has the rows, and starts at `offset` in the chunk.
  void beginChunk(std::string_view text, size_t offset);

  /// One for each of the header's.
  std::span<Column> columns() { return columns_; }
  /// No documents are wanted: this is a survey, or a guess has proved wrong. Reading a cell may make it so.
  bool onlyJudges() const { return onlyJudges_; }

  std::string_view cellAt(const uint32_t* start) const { return {text_ + start[0], start[1] - 1 - start[0]}; }

  /// `row` has the starts of the row's cells, and of the next row.
  [[gnu::always_inline]] void read(const uint32_t* row, Column& column, Value& value) {
    const std::string_view cell = cellAt(row + column.index);
    if (cell.empty()) {
      value = nullptr;
    } else if (column.quick == Column::Quick::Text && cell[0] != '"') {
      value = Value::fromBytes(Type::String, cell, textMark_);
    } else if (column.quick != Column::Quick::Number || !readPlainNumber(cell, column, value)) {
      value = readAny(row, column);
    }
  }

 private:
  /// Reads past the cell, into the chunk's padding at most. `number` wraps past 19 digits.
  [[gnu::always_inline]] static const char* readDigits(const char* at, uint64_t& number) {
    for (;; at += 8) {
      const auto word = loadBytes<uint64_t>(at);
      const int count = leadingDigits(word);
      if (count != 0) number = number * kPowersOfTen[count] + digitsValue(word, count);
      if (count != 8) return at + count;
    }
  }

  /// -12 or 0.25, if it shows nothing new.
  [[gnu::always_inline]] bool readPlainNumber(std::string_view cell, const Column& column, Value& value) const {
    constexpr size_t kMostExactDigits = 15;
    const bool negative = cell[0] == '-';
    const char* const first = cell.data() + (negative ? 1 : 0);
    uint64_t digits = 0;
    const char* const mark = readDigits(first, digits);
    const auto whole = static_cast<size_t>(mark - first);
    // Only a lone digit may be 0. As a sum, that takes no branch on the data.
    if (whole - 1 >= 18 || *first + int{whole == 1} <= '0') return false;
    if (mark == cell.end()) {
      value = negative ? -static_cast<int64_t>(digits) : static_cast<int64_t>(digits);
      return (column.known & trait::kWhole) != 0;
    }
    if (*mark != column.type.decimal || readDigits(mark + 1, digits) != cell.end()) return false;
    const auto places = static_cast<size_t>(cell.end() - mark - 1);
    const bool isLone = places == 3 && whole <= 3 && *first != '0';
    const Traits traits = *mark == '.' ? (isLone ? lonePoint_ : trait::kPoint) | trait::ofFraction(places, cell.back())
                          : isLone     ? trait::kLoneComma
                                       : comma_;
    if (places == 0 || (traits & ~column.known) != 0 || column.type.mayBeVersions) return false;
    if (whole + places > kMostExactDigits) return *mark == '.' && readLongFraction(cell, value);
    const double size = static_cast<double>(digits) / static_cast<double>(kPowersOfTen[places]);
    value = negative ? -size : size;
    return true;
  }

  bool readLongFraction(std::string_view cell, Value& value) const;
  Value readAny(const uint32_t* row, Column& column);
  Traits traitsOf(std::string_view text, const Numeral& numeral) const;
  bool isQuotedByChoice(const uint32_t* row, std::string_view content);
  Value convert(std::string_view text, const Numeral& numeral, const ColumnType& type) const;
  [[noreturn]] void refuse(const uint32_t* row, const Column& column, std::string_view text) const;

  const ParserContext& context_;
  Table& table_;
  const CsvHeader* header_ = nullptr;
  std::vector<Column> columns_;
  /// What 1.200 and 1,5 show in this file, and what its texts carry.
  Traits lonePoint_ = 0;
  Traits comma_ = 0;
  uint8_t textMark_ = 0;

  const char* text_ = nullptr;
  size_t offset_ = 0;
  bool onlyJudges_ = false;
  /// The start of the last row that was looked at for a filled cell with no quotes, and whether it has one.
  size_t quotedRow_ = SIZE_MAX;
  bool rowHasBareCell_ = false;
};

}  // namespace mapfold
