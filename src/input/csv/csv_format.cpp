#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "input/chunks/chunker.hpp"
#include "input/chunks/plain_text.hpp"
#include "input/csv/csv_header.hpp"
#include "input/csv/csv_index.hpp"
#include "input/format.hpp"
#include "value/json/json_tokens.hpp"

namespace mapfold {
namespace {

class CsvCutter final : public Cutter {
 public:
  CsvCutter(const InputFile& file, const ReadOptions& read) : file_(file), delimiter_(parseDelimiter(read.delimiter)) {}

  Cut cut(std::string_view text, Guess /*guess*/) override {
    if (text.ends_with('\r')) text.remove_suffix(1);  // an LF may follow
    const bool isFirst = !header_;
    if (isFirst) header_ = CsvHeader::read(text, false, file_, delimiter_);
    if (!header_) return {};
    const size_t start = isFirst ? header_->end : 0;
    return {start + afterLastRow(text.substr(start), header_->delimiter)};
  }
  void finish(std::string_view text) override {
    if (!header_) header_ = CsvHeader::read(text, true, file_, delimiter_);
  }

  /// None if the file has no rows at all.
  const std::optional<CsvHeader>& header() const { return header_; }

 private:
  const InputFile& file_;
  char delimiter_;
  std::optional<CsvHeader> header_;
};

/// Checks every row, and gives types only to the cells that the plan reads. Marks are the rows' offsets.
class CsvParser final : public ChunkParser, ParserContext {
 public:
  explicit CsvParser(const ParserContext& context) : ParserContext(context) {}

  void read() override {
    const std::optional<CsvHeader>& header = static_cast<const CsvCutter&>(*chunk.cutter).header();
    if (!header) return;
    if (std::exchange(file_, chunk.file) != chunk.file) chooseColumns(*header);
    header_ = &*header;
    offset_ = chunk.firstLine == 1 ? header->end : 0;
    text_ = chunk.text.substr(offset_);
    index_.build(text_, header->delimiter);
    allText_ = isPlainText(text_);
    const bool suspect = !allText_ || !index_.strayText().empty() || index_.endsInQuotes() ||
                         !header->unnamed.empty() || text_.size() > chunker.settings().maxDocumentBytes;
    const size_t width = header->names.size();
    const Prefix secondHeader(header->text);
    const Prefix mark(kUtf8Mark);
    size_t first = 0;
    for (const size_t end : index_.rowEnds()) {
      const std::span<const uint32_t> starts(index_.starts() + first, end - first + 1);
      const size_t cells = end - std::exchange(first, end);
      if (starts.back() - starts[0] == cells) continue;  // nothing but separators
      const char* row = text_.data() + starts[0];
      if (suspect || cells != width || secondHeader.starts(row) || mark.starts(row)) [[unlikely]] {
        if (!readCarefully(starts)) return;
      } else if (!add(starts.data())) {
        return;
      }
    }
  }

 private:
  /// The first bytes of a text, for a quick test of whether a row may start with it.
  struct Prefix {
    explicit Prefix(std::string_view text) {
      const size_t size = text.copy(reinterpret_cast<char*>(&bytes), sizeof bytes);
      mask = size == sizeof bytes ? UINT64_MAX : (uint64_t{1} << 8 * size) - 1;
    }
    bool starts(const char* row) const { return (loadBytes<uint64_t>(row) & mask) == bytes; }

    uint64_t bytes = 0;
    uint64_t mask;
  };

  struct Wanted {
    size_t slot;
    size_t column;  ///< `kNone` if the file lacks it.
    bool whole;
  };

  void chooseColumns(const CsvHeader& header) {
    const RowLayout& layout = batch.layout();
    const RowLayout::Slot& root = layout.slots()[0];
    wanted_.clear();
    for (size_t slot = root.first; slot < root.first + root.count; ++slot)
      wanted_.push_back({slot, kNone, layout.slots()[slot].whole});
    wantsAll_ = root.whole || layout.childNamed(0, "");
    for (size_t column = 0; column < header.names.size(); ++column) {
      if (const auto slot = layout.childNamed(0, header.names[column])) wanted_[*slot - root.first].column = column;
    }
  }

  std::string_view cellAt(const uint32_t* start) const { return {text_.data() + start[0], start[1] - 1 - start[0]}; }

  [[gnu::always_inline]] void readCell(std::string_view cell, Value& value) {
    if (header_->isPadded) [[unlikely]]
      cell = withoutPadding(cell);
    const char first = cell.empty() ? '\0' : cell[0];
    if (isDigit(first) || first == '-') {
      // The separator may be a character of numbers, such as a dot, so the cell's end is the limit.
      if (readNumber(cell.begin(), cell.end(), batch.arena(), value) != cell.end()) value = cell;
    } else if (first == '"') {
      value = unquote(cell, batch.arena()).value_or(cell);
    } else {
      value = cell.empty() ? Value(nullptr) : spellsBoolean(cell) ? Value(cell.size() == 4) : Value(cell);
    }
  }

  [[gnu::always_inline]] bool add(const uint32_t* starts) {
    if (wantsAll_ || batch.wantsWhole()) return addWhole(starts);
    Field* row = batch.nextRow();
    row[0].value = Value::partOfObject({row + 1, wanted_.size()});
    for (const Wanted& wanted : wanted_) {
      Value& value = row[wanted.slot].value;
      wanted.column != kNone ? readCell(cellAt(starts + wanted.column), value) : void(value = Value());
      if (!wanted.whole) [[unlikely]]
        batch.layout().fill(row, wanted.slot, value);
    }
    return batch.addRow(offset_ + starts[0]);
  }

  bool addWhole(const uint32_t* starts) {
    const std::vector<std::string>& names = header_->names;
    const std::span<Field> fields = batch.arena().allocateArray<Field>(names.size());
    size_t count = 0;
    for (size_t column = 0; column < names.size(); ++column) {
      const std::string_view cell = cellAt(starts + column);
      if (names[column].empty() && (cell.empty() || column != 0)) continue;
      fields[count].name = names[column];
      readCell(cell, fields[count++].value);
    }
    return batch.add(Value::objectOf(fields.first(count)), offset_ + starts[0]);
  }

  bool readCarefully(std::span<const uint32_t> starts) {
    const std::string_view row = text_.substr(starts[0], starts.back() - 1 - starts[0]);
    const size_t mark = offset_ + starts[0];
    if (row.size() > chunker.settings().maxDocumentBytes)
      throw chunker.tooLarge(*chunk.file, locator.locate(mark).line);
    // DOS ended its files with Ctrl-Z.
    if (starts.size() == 2 && header_->names.size() != 1 && row.find_first_not_of(" \t\x1a") == kNone) return true;
    if (index_.endsInQuotes() && starts.back() > text_.size()) {
      const size_t quote = starts[starts.size() - 2];
      throw Error(
          concat(locator.locate(offset_ + quote).toString(), ": the quote that opens this cell is never closed: ",
                 printable(shortened(text_.substr(quote))), "\nThe file is cut short, or else: ", kQuotingAdvice, '.'));
    }
    const std::string cause = findFault(row, starts);
    if (cause.empty()) return add(starts.data());
    const auto explain = [&] { return concat(locator.locate(mark).toString(), ": ", cause); };
    // A bad row of several lines may have swallowed good ones.
    if (row.find_first_of("\r\n") != kNone) throw Error(explain());
    if (chunker.settings().read.skipBad) return batch.skip(explain);
    throw Error(concat(explain(), "\nMend the row, or pass over bad rows with ", option("--skip-bad"), '.'));
  }

  /// Empty if the row is sound.
  std::string findFault(std::string_view row, std::span<const uint32_t> starts) const {
    const auto at = [&](const auto&... cause) { return concat(cause..., ": ", printable(shortened(row))); };
    if (!allText_ && !isPlainText(row)) return explainNotText(row);
    if (hasStrayText(starts)) return at("a cell goes on after its closing quote: ", kQuotingAdvice);
    const size_t width = header_->names.size();
    if (const size_t cells = starts.size() - 1; cells != width) {
      return at("the row has ", cells, cells == 1 ? " cell" : " cells", ", but the header in line ", header_->line,
                " has ", width,
                cells > width ? concat(" (a cell that holds the separator needs quotes; ", kTitleAdvice, ')') : "");
    }
    if (width > 1 && row.substr(row.starts_with(kUtf8Mark) ? kUtf8Mark.size() : 0) == header_->text) {
      return at("the row repeats the header, as in files that were joined into one");
    }
    for (const size_t column : header_->unnamed) {
      if (const std::string_view cell = cellAt(&starts[column]); cell.empty() || cell == "\"\"") continue;
      return at("column ", column + 1, " has a value, but no name in the header in line ", header_->line,
                " (name it, or ", kTitleAdvice, ')');
    }
    return "";
  }

  /// Most programs write tabs with no quoting at all, so there such a cell is text as it stands, unless its quotes hide
  /// a separator.
  bool hasStrayText(std::span<const uint32_t> starts) const {
    const std::span<const uint32_t> strays = index_.strayText();
    for (auto stray = std::ranges::lower_bound(strays, starts[0]); stray != strays.end() && *stray < starts.back();
         ++stray) {
      const std::string_view cell = cellAt(&*std::ranges::upper_bound(starts, *stray) - 1);
      if (header_->delimiter != '\t' || cell.find_first_of("\t\r\n") != kNone) return true;
    }
    return false;
  }

  static constexpr std::string_view kQuotingAdvice =
      "put a cell that has a quote in quotes, and write that quote as \"\"";

  const InputFile* file_ = nullptr;
  const CsvHeader* header_ = nullptr;
  std::vector<Wanted> wanted_;
  bool wantsAll_ = false;
  CsvIndex index_;
  /// The chunk's rows, and where they start in it.
  std::string_view text_;
  size_t offset_ = 0;
  bool allText_ = true;
};

constexpr std::array<std::string_view, 2> kExtensions = {".csv", ".tsv"};

}  // namespace

constinit const Format kCsvFormat = {
    .id = InputFormat::Csv,
    .extensions = kExtensions,
    .unit = "row",
    .rank = 1,
    .isText = true,
    .isStored = false,
    .marksOffsets = true,
    .adviceForLarge = [] { return std::string("look for a quote that is not closed"); },
    .makeCutter = [](const InputFile& file, const ScanSettings& settings) -> std::unique_ptr<Cutter> {
      return std::make_unique<CsvCutter>(file, settings.read);
    },
    .makeParser = [](const ParserContext& context) -> std::unique_ptr<ChunkParser> {
      return std::make_unique<CsvParser>(context);
    },
};

}  // namespace mapfold
