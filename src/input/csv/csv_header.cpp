#include "input/csv/csv_header.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "base/line_ends.hpp"
#include "base/text.hpp"
#include "input/chunks/lines.hpp"
#include "input/chunks/plain_text.hpp"
#include "input/csv/csv_index.hpp"

namespace mapfold {
namespace {

constexpr std::string_view kSeparators = ",;\t";
/// As many as the widest spreadsheets have, and then some.
constexpr size_t kMostColumns = 100'000;

bool mayDelimit(char c) { return c != '\0' && static_cast<uint8_t>(c) < 0x80 && c != '"' && !isLineEnd(c); }

/// The first row, while its separator is still open to choice.
struct FirstRow {
  FirstRow(std::string_view text, std::string_view separators) {
    for (bool atCellStart = true; size < text.size() && !isLineEnd(text[size]);) {
      const char c = text[size];
      size = c == '"' && atCellStart ? std::min(afterClosingQuote(text, size), text.size()) : size + 1;
      atCellStart = separators.find(c) != kNone;
      ++counts[static_cast<uint8_t>(c)];
    }
  }

  size_t size = 0;
  /// Of the bytes outside quotes.
  std::array<size_t, 256> counts{};
};

char chooseDelimiter(const FirstRow& row, const InputFile& file, const std::string& place) {
  const size_t commas = row.counts[','];
  const size_t semicolons = row.counts[';'];
  if (row.counts['\t'] != 0 || (FileName(file.path).extension == ".tsv" && commas + semicolons == 0)) return '\t';
  if (commas != semicolons) return commas > semicolons ? ',' : ';';
  if (commas != 0) {
    throw Error(concat(place, "the header has as many commas as semicolons: name the separator, as in ",
                       option("--delimiter", "';'")));
  }
  if (row.counts['|'] != 0)
    throw Error(concat(place, "the header has no comma, semicolon or tab: give ", option("--delimiter", "'|'")));
  return ',';
}

void readNames(CsvHeader& header, const std::string& place) {
  const std::string_view row = header.text;
  const auto fail = [&](const std::string& cause) {
    throw Error(concat(place, cause, ": ", printable(shortened(row))));
  };
  if (!isPlainText(row)) throw Error(place + explainNotText(row));
  if (row.starts_with("{\"") || row.starts_with("[{"))
    fail("this looks like JSON, not CSV: give " + option("--input-format", "json"));
  CsvIndex index;
  index.build(row, header.delimiter);
  if (index.endsInQuotes() || index.rowEnds().size() != 1) fail("a quote in the header is not closed");
  const size_t width = index.rowEnds()[0];
  if (width > kMostColumns) fail(concat("the header has more than the limit of ", kMostColumns, " columns"));
  Arena arena;
  std::set<std::string_view> seen;
  for (size_t column = 0; column < width; ++column) {
    const uint32_t* start = index.starts() + column;
    const std::string_view written = row.substr(start[0], start[1] - 1 - start[0]);
    const std::string_view cell = withoutPadding(written);
    header.isPadded = header.isPadded || cell != written;
    const std::string_view name = cell.starts_with('"') ? unquote(cell, arena).value_or(cell) : cell;
    if (name.empty() && column != 0) header.unnamed.push_back(column);
    if (!name.empty() && !seen.insert(name).second) {
      fail(concat("the header has the name ", printable(shortened(name)),
                  " twice: rename one, or add a header if the file has none"));
    }
    header.names.emplace_back(name);
  }
}

}  // namespace

std::optional<CsvHeader> CsvHeader::read(std::string_view text, bool end, const InputFile& file, char delimiter) {
  for (size_t start = 0; start < text.size();) {
    const std::string separators = delimiter != '\0' ? std::string(1, delimiter) : std::string(kSeparators);
    start = afterLastLineEnd(text.substr(start, text.find_first_not_of(separators + " \r\n", start) - start)) + start;
    const FirstRow first(text.substr(start), separators);
    const std::string_view row = text.substr(start, first.size);
    if ((start + first.size == text.size() && !end) || row.find_first_not_of(separators + ' ') == kNone) break;
    // Excel's own way to name the separator.
    if (row.size() == 5 && row.starts_with("sep=") && mayDelimit(row[4])) {
      delimiter = delimiter != '\0' ? delimiter : row[4];
      start += row.size();
      continue;
    }
    CsvHeader header{
        .text = std::string(row), .line = 1 + countLineEnds(text.substr(0, start)), .end = start + row.size()};
    const std::string place = concat(file.name, ':', header.line, ": ");
    header.delimiter = delimiter != '\0' ? delimiter : chooseDelimiter(first, file, place);
    readNames(header, place);
    return header;
  }
  return std::nullopt;
}

std::string_view withoutPadding(std::string_view cell) {
  cell.remove_prefix(std::min(cell.find_first_not_of(' '), cell.size()));
  return cell.substr(0, cell.find_last_not_of(' ') + 1);
}

char parseDelimiter(const std::string& written) {
  if (written == "tab" || written == "\\t") return '\t';
  if (written.empty()) return '\0';
  if (written.size() == 1 && mayDelimit(written[0])) return written[0];
  throw Error::usage(
      concat(option("--delimiter"), " takes one ASCII character other than a quote, or tab, not ", written));
}

}  // namespace mapfold
