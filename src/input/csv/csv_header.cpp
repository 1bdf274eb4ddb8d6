#include "input/csv/csv_header.hpp"

#include <algorithm>
#include <deque>
#include <set>

#include "base/line_ends.hpp"
#include "input/chunks/lines.hpp"
#include "input/chunks/plain_text.hpp"
#include "input/csv/column_type.hpp"
#include "input/csv/csv_index.hpp"
#include "value/time/times.hpp"

namespace mapfold {
namespace {

constexpr std::string_view kSeparators = ",;\t";
/// As many as the widest spreadsheets have, and then some.
constexpr size_t kMostColumns = 100'000;
/// How far down a header is looked for. A file of one column has nothing but lines that could be titles.
constexpr size_t kMostTitles = 30;
constexpr size_t kMostComments = 1000;

bool mayDelimit(char c) { return c != '\0' && static_cast<uint8_t>(c) < 0x80 && c != '"' && !isLineEnd(c); }

/// A row, while its separator is still open to choice.
struct Row {
  Row(std::string_view file, size_t from, std::string_view separators) : start(from) {
    size_t at = start;
    for (bool atCellStart = true; at < file.size() && !isLineEnd(file[at]);) {
      const char c = file[at];
      at = c == '"' && atCellStart ? std::min(afterClosingQuote(file, at), file.size()) : at + 1;
      atCellStart = separators.find(c) != kNone;
      if (atCellStart || c == '|') marks += c;
    }
    text = file.substr(start, at - start);
  }

  size_t count(char separator) const { return static_cast<size_t>(std::ranges::count(marks, separator)); }
  bool isComment() const { return text.starts_with('#'); }
  bool fillsOnlyFirstCell(char delimiter) const {
    const size_t end = text.find(delimiter, text.starts_with('"') ? afterClosingQuote(text, 0) : 0);
    return text.find_first_not_of(std::string{delimiter, ' ', '"'}, end) == kNone;
  }

  size_t start;
  std::string_view text;
  /// The bytes outside quotes that may be separators.
  std::string marks;
};

std::vector<std::string> cellsOf(std::string_view row, char delimiter, bool& isPadded) {
  CsvIndex index;
  index.build(row, delimiter);
  if (index.endsInQuotes() || index.rowEnds().size() != 1) return {};
  Arena arena;
  std::vector<std::string> cells;
  for (const uint32_t* start = index.starts(); cells.size() < std::min<size_t>(index.rowEnds()[0], kMostColumns + 1);
       ++start) {
    const std::string_view written = row.substr(start[0], start[1] - 1 - start[0]);
    const std::string_view cell = withoutPadding(written);
    isPadded = isPadded || cell != written;
    cells.emplace_back(cell.starts_with('"') ? unquote(cell, arena).value_or(cell) : cell);
  }
  return cells;
}

/// Years and rows of dates are common names.
bool looksLikeData(const std::vector<std::string>& names) {
  size_t dates = 0;
  for (const std::string& name : names) {
    const bool isYear = name.size() == 4 && name >= "1900" && name <= "2100" && std::ranges::all_of(name, isDigit);
    if (Numeral(name).form() == Numeral::Form::None) {
      dates += isDigit(name[0]) && parseTime(name, TimeZone()) ? 1 : 0;
    } else if (!isYear) {
      return true;
    }
  }
  return dates == 1;
}

/// The first rows of a file that are not empty, as far as they are asked for.
class TopRows {
 public:
  TopRows(std::string_view text, bool end, size_t start, char delimiter)
      : text_(text), end_(end), next_(start), delimiter_(delimiter) {}

  /// Null past the last.
  const Row* at(size_t index) {
    while (index >= rows_.size() && !needsMore_ && next_ < text_.size()) readNext();
    needsMore_ = needsMore_ || (index >= rows_.size() && !end_);
    return index < rows_.size() ? &rows_[index] : nullptr;
  }
  /// A row was asked for that the text does not hold yet.
  bool needsMore() const { return needsMore_; }

  /// NUL if it is in doubt.
  char delimiterOf(size_t index) {
    const Row& row = *at(index);
    if (delimiter_ != '\0') return delimiter_;
    if (row.count('\t') != 0) return '\t';
    const size_t commas = row.count(',');
    const size_t semicolons = row.count(';');
    if (commas != 0 && semicolons != 0 && fitsNext(index, ',') != fitsNext(index, ';'))
      return fitsNext(index, ',') ? ',' : ';';
    return commas > semicolons || row.marks.empty() ? ',' : commas < semicolons ? ';' : '\0';
  }

  /// The index of the header, which is under any titles and comments. There must be a row.
  size_t findHeader() {
    size_t index = 0;
    size_t titles = 0;
    bool anyBare = false;
    for (; titles <= kMostTitles && index <= kMostComments && at(index) != nullptr; ++index) {
      const Row& row = *at(index);
      if (row.isComment() ? !fitsRows(index) : isTitle(index)) {
        titles += row.isComment() ? 0 : 1;
        anyBare = anyBare || (!row.isComment() && row.marks.empty());
        continue;
      }
      if (titles == 0) return index;
      // What seem to be titles may be the header and rows of one column, of which this one has a stray separator.
      bool isPadded = false;
      const char delimiter = delimiterOf(index);
      if (delimiter == '\0') return index;
      if (looksLikeData(cellsOf(row.text, delimiter, isPadded))) break;
      const bool standsApart =
          !anyBare || text_.substr(0, row.start).ends_with("\n\n") || text_.substr(0, row.start).ends_with("\n\r\n");
      if (standsApart || (!isPadded && fitsNext(index, delimiter))) return index;
      break;
    }
    for (index = 0; index < kMostComments && at(index)->text.starts_with("# ") && at(index + 1) != nullptr;) ++index;
    return index;
  }

 private:
  void readNext() {
    const std::string separators = delimiter_ != '\0' ? std::string(1, delimiter_) : std::string(kSeparators);
    const size_t filled = text_.find_first_not_of(separators + " \r\n", next_);
    if (filled == kNone) return void(next_ = text_.size());
    Row row(text_, next_ + afterLastLineEnd(text_.substr(next_, filled - next_)), separators);
    next_ = row.start + row.text.size();
    if (next_ == text_.size() && !end_) return;
    // Excel's own way to name the separator.
    if (rows_.empty() && row.text.size() == 5 && row.text.starts_with("sep=") && mayDelimit(row.text[4])) {
      delimiter_ = delimiter_ != '\0' ? delimiter_ : row.text[4];
    } else if (row.text.find_first_not_of(separators + " \"") != kNone) {
      rows_.push_back(std::move(row));
    }
  }

  bool fitsNext(size_t index, char delimiter) {
    const Row* next = at(index + 1);
    return next != nullptr && next->count(delimiter) == at(index)->count(delimiter);
  }

  /// Of a line that starts with #: those down to the first that does not all have its cells.
  bool fitsRows(size_t index) {
    const Row& row = *at(index);
    const char delimiter = delimiterOf(index);
    if (delimiter == '\0' || row.fillsOnlyFirstCell(delimiter)) return false;
    for (size_t below = index + 1; below <= kMostComments && at(below) != nullptr; ++below) {
      if (!fitsNext(below - 1, delimiter)) return false;
      const auto isProse = [](const Row& line) { return line.text.find(", ") != kNone; };
      if (!at(below)->isComment()) return !row.text.starts_with("# ") || !isProse(row) || isProse(*at(below));
    }
    return true;
  }

  bool isTitle(size_t index) {
    const Row& row = *at(index);
    const char own = delimiterOf(index);
    if (own != '\0' && row.fillsOnlyFirstCell(own)) return true;
    // "Sales, March" is one cell to a table of semicolons or tabs.
    if (at(index + 1) == nullptr || (own != '\0' && fitsNext(index, own))) return false;
    for (size_t below = index + 1; below <= kMostTitles && at(below) != nullptr; ++below) {
      const char theirs = delimiterOf(below);
      if (theirs == '\0' || at(below)->fillsOnlyFirstCell(theirs)) continue;
      return theirs != own && row.fillsOnlyFirstCell(theirs) && fitsNext(below, theirs);
    }
    return false;
  }

  std::string_view text_;
  bool end_;
  size_t next_;
  char delimiter_;
  std::deque<Row> rows_;
  bool needsMore_ = false;
};

[[noreturn]] void refuseDelimiter(const Row& row, const std::string& place) {
  if (row.count(',') == 0)
    throw Error(
        concat(place, "the header has no comma, semicolon or tab: give ", option("ReadOptions::delimiter", "'|'")));
  throw Error(concat(place, "the header has as many commas as semicolons: name the separator, as in ",
                     option("ReadOptions::delimiter", "';'")));
}

void readNames(CsvHeader& header, std::string_view row, const std::string& place, const ReadOptions& read) {
  const auto fail = [&](const std::string& cause) {
    throw Error(concat(place, cause, ": ", printable(shortened(row))));
  };
  if (!isPlainText(row)) throw Error(place + explainNotText(row));
  if (row.starts_with("{\"") || row.starts_with("[{"))
    fail("this looks like JSON, not CSV: give " + option("ReadOptions::format", "InputFormat::Json"));
  if (!header.text.empty()) {
    header.names = cellsOf(row, header.delimiter, header.isPadded);
    if (header.names.empty()) fail("a quote in the header is not closed");
    header.looksLikeData = read.header == 0 && looksLikeData(header.names);
  }
  if (!read.columns.empty()) header.names.clear();
  for (const std::string_view name : splitNames(read.columns)) header.names.push_back(withoutBackticks(name));
  if (header.names.size() > kMostColumns)
    fail(concat("the header has more than the limit of ", kMostColumns, " columns"));
  std::set<std::string_view> seen;
  for (size_t column = 0; column < header.names.size(); ++column) {
    const std::string& name = header.names[column];
    if (name.empty() && column != 0) header.unnamed.push_back(column);
    if (name.empty() || seen.insert(name).second) continue;
    const std::string twice = concat(" has the name ", printable(shortened(name)), " twice");
    if (!read.columns.empty()) throw Error::usage(option("ReadOptions::columns") + twice);
    fail(concat("the header", twice, " (rename one, or ", adviceOnHeader(), ')'));
  }
}

}  // namespace

std::optional<CsvHeader> CsvHeader::read(std::string_view text, bool end, const InputFile& file,
                                         const ReadOptions& read) {
  size_t start = 0;
  for (uint64_t line = 1; line < read.header && start < text.size(); ++line)
    start = nextLineStart(text, findLineEnd(text, start));
  TopRows rows(text, end, start, parseDelimiter(read.delimiter));
  if (rows.at(0) == nullptr) {
    if (!end || start == 0) return std::nullopt;
    throw Error(concat(file.name, " ends before the line of ", option("ReadOptions::header", concat(read.header))));
  }
  const size_t index = read.header == 0 && read.columns.empty() ? rows.findHeader() : 0;
  const Row& row = *rows.at(index);
  CsvHeader header{.delimiter = rows.delimiterOf(index), .line = 1 + countLineEnds(text.substr(0, row.start))};
  if (rows.needsMore()) return std::nullopt;

  const std::string place = concat(file.name, ':', header.line, ": ");
  if (header.delimiter == '\0') refuseDelimiter(row, place);
  if (row.marks.empty() && read.delimiter.empty() && FileName(file.path).extension == ".tsv") header.delimiter = '\t';
  if (read.header != 0 || read.columns.empty()) header.text = row.text;
  header.end = row.start + header.text.size();
  if (index != 0) header.title = rows.at(0)->text;
  readNames(header, row.text, place, read);
  return header;
}

void CsvHeader::save(Buffer& out) const {
  out.push(delimiter);
  out.push(isPadded ? 1 : 0);
  out.appendSized(text);
  out.appendVarint(line);
  for (const std::string& name : names) out.appendSized(name);
}

CsvHeader CsvHeader::load(ByteReader& in) {
  CsvHeader header{.delimiter = in.raw<char>(),
                   .isPadded = in.raw<char>() != 0,
                   .text = std::string(in.sized()),
                   .line = in.varint()};
  for (size_t column = 0; !in.atEnd(); ++column) {
    if (header.names.emplace_back(in.sized()).empty() && column != 0) header.unnamed.push_back(column);
  }
  return header;
}

char parseDelimiter(const std::string& written) {
  if (written == "tab" || written == "\\t") return '\t';
  if (written.empty()) return '\0';
  if (written.size() == 1 && mayDelimit(written[0])) return written[0];
  throw Error::usage(
      concat(option("ReadOptions::delimiter"), " takes one ASCII character other than a quote, or tab, not ", written));
}

std::string adviceOnHeader() {
  return concat("if that is not the header, give its line with ", option("ReadOptions::header"),
                ", or the names of a file that has none with ", option("ReadOptions::columns"));
}

}  // namespace mapfold
