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
    enum class Quick : uint8_t { None, Text, Integer };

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
    if (column.quick == Column::Quick::Text) {
      if (!cell.empty() && cell[0] != '"') [[likely]]
        return void(value = Value::fromBytes(Type::String, cell, textMark_));
    } else if (column.quick == Column::Quick::Integer) {
      const auto word = loadBytes<uint64_t>(cell.data());
      const auto count = static_cast<int>(cell.size());
      // Only a lone digit may be 0. As a sum, that takes no branch on the data.
      if (cell.size() - 1 < static_cast<size_t>(leadingDigits(word)) && cell[0] + int{count == 1} > '0') [[likely]]
        return void(value = Value::fromBits(Type::Int32, static_cast<int64_t>(digitsValue(word, count))));
    }
    value = readOther(row, column);
  }

 private:
  Value readOther(const uint32_t* row, Column& column);
  bool readPlainNumber(std::string_view cell, const Column& column, Value& value) const;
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
