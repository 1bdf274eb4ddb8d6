#include <strings.h>

#include <algorithm>
#include <array>

#include "base/line_ends.hpp"
#include "base/text.hpp"
#include "input/chunks/chunker.hpp"
#include "input/chunks/plain_text.hpp"
#include "input/csv/cell_reader.hpp"
#include "input/csv/csv_header.hpp"
#include "input/csv/csv_index.hpp"
#include "input/format.hpp"
#include "value/partial.hpp"

namespace mapfold {
namespace {

/// Its first filled cell starts with the word Total.
bool looksLikeTotals(std::string_view row, char delimiter) {
  row.remove_prefix(std::min(row.find_first_not_of(std::string{delimiter, ' ', '"'}), row.size()));
  const auto take = [&row](std::string_view word) {
    const bool has = row.size() >= word.size() && ::strncasecmp(row.data(), word.data(), word.size()) == 0;
    row.remove_prefix(has ? word.size() : 0);
    return has;
  };
  take("grand ");
  return (take("totals") || take("total")) &&
         (row.empty() || row[0] == delimiter || std::string_view(" \":(").find(row[0]) != kNone);
}

/// Where the last row that is not empty starts, if it is to be doubted as a total. The text starts with a row.
size_t findTotals(std::string_view text, const CsvHeader& header, const ScanSettings& settings) {
  if (settings.lenient || header.names.size() == 1) return kNone;
  const char delimiter = header.delimiter;
  text = text.substr(0, text.find_last_not_of(std::string{delimiter, ' ', '\r', '\n', '\x1a'}) + 1);
  if (!looksLikeTotals(text.substr(afterLastLineEnd(text)), delimiter)) return kNone;
  const size_t start = afterLastRow(text, delimiter);
  return looksLikeTotals(text.substr(start), delimiter) ? start : kNone;
}

class CsvCutter final : public Cutter {
 public:
  CsvCutter(const InputFile& file, const ScanSettings& settings) : file_(file), settings_(settings) {}

  Cut cut(std::string_view text, Guess /*guess*/) override {
    if (text.ends_with('\r')) text.remove_suffix(1);  // an LF may follow
    const bool isFirst = !header_;
    if (isFirst) header_ = CsvHeader::read(text, false, file_, settings_.read);
    if (!header_) return {};
    const size_t start = isFirst ? header_->end : 0;
    const std::string_view rows = text.substr(start, afterLastRow(text.substr(start), header_->delimiter));
    // A total waits, so that if it is the last row, it is in the last chunk.
    return {start + std::min(findTotals(rows, *header_, settings_), rows.size())};
  }
  void finish(std::string_view text) override {
    if (!header_) header_ = CsvHeader::read(text, true, file_, settings_.read);
  }
  void save(Buffer& out) const override {
    if (header_) header_->save(out);
  }
  void load(ByteReader& in) override {
    if (!in.atEnd()) header_ = CsvHeader::load(in);
  }

  /// None if the file has no rows at all.
  const std::optional<CsvHeader>& header() const { return header_; }

 private:
  const InputFile& file_;
  const ScanSettings& settings_;
  std::optional<CsvHeader> header_;
};

/// Checks every row, and gives types only to the cells that the plan reads. Marks are the rows' offsets.
class CsvParser final : public ChunkParser, ParserContext {
 public:
  explicit CsvParser(const ParserContext& context) : ParserContext(context), cells_(*this) {}

  void read() override {
    const std::optional<CsvHeader>& header = static_cast<const CsvCutter&>(*chunk.cutter).header();
    if (!header) return;
    if (std::exchange(file_, chunk.file) != chunk.file) chooseColumns(*header);
    header_ = &*header;
    offset_ = chunk.firstLine == 1 ? header->end : 0;
    text_ = chunk.text.substr(offset_);
    cells_.beginChunk(text_, offset_);
    if (chunk.firstLine == 1 && !cells_.onlyJudges()) checkHeader();
    const size_t width = header->names.size();
    totals_ = chunk.whole ? findTotals(text_, *header, chunker.settings()) : kNone;
    index_.build(text_, header->delimiter);
    allText_ = isPlainText(text_);
    const bool suspect = !allText_ || !index_.strayText().empty() || index_.endsInQuotes() ||
                         !header->unnamed.empty() || text_.size() > chunker.settings().maxDocumentBytes ||
                         totals_ != kNone;
    const Prefix secondHeader(header->text.empty() ? kUtf8Mark : header->text);
    const Prefix mark(kUtf8Mark);
    size_t first = 0;
    for (const size_t end : index_.rowEnds()) {
      const std::span<const uint32_t> starts(index_.starts() + first, end - first + 1);
      const size_t cells = end - std::exchange(first, end);
      if (starts.back() - starts[0] == cells) continue;  // nothing but separators
      const char* row = text_.data() + starts[0];
      if (suspect || cells != width || secondHeader.starts(row) || mark.starts(row)) [[unlikely]] {
        if (!readCarefully(starts)) return;
      } else if (!add(starts.data(), offset_ + starts[0])) {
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
    CellReader::Column* column;  ///< Null if the file lacks it.
    bool whole;
  };

  void chooseColumns(const CsvHeader& header) {
    const RowLayout& layout = batch.layout();
    const RowLayout::Slot& root = layout.slots()[0];
    cells_.beginFile(header);
    wanted_.clear();
    judged_.clear();
    for (size_t slot = root.first; slot < root.first + root.count; ++slot)
      wanted_.push_back({slot, nullptr, layout.slots()[slot].whole});
    wantsAll_ = root.whole || layout.childNamed(0, "");
    for (CellReader::Column& column : cells_.columns()) {
      const std::string& name = header.names[column.index];
      if (const auto slot = layout.childNamed(0, name)) wanted_[*slot - root.first].column = &column;
      if (column.known != ~Traits{0} && (!name.empty() || column.index == 0)) judged_.push_back(&column);
    }
  }

  std::string_view cellAt(const uint32_t* start) const { return cells_.cellAt(start); }

  [[gnu::always_inline]] bool add(const uint32_t* starts, uint64_t mark) {
    if (cells_.onlyJudges() || wantsAll_ || batch.wantsWhole()) [[unlikely]]
      return cells_.onlyJudges() ? judge(starts) : addWhole(starts, mark);
    Field* row = batch.nextRow();
    row[0].value = partOfObject({row + 1, wanted_.size()});
    for (const Wanted& wanted : wanted_) {
      Value& value = row[wanted.slot].value;
      wanted.column != nullptr ? cells_.read(starts, *wanted.column, value) : void(value = Value());
      if (!wanted.whole) [[unlikely]]
        batch.layout().fill(row, wanted.slot, value);
    }
    return cells_.onlyJudges() || batch.addRow(mark);
  }

  bool addWhole(const uint32_t* starts, uint64_t mark) {
    const std::vector<std::string>& names = header_->names;
    const std::span<Field> fields = batch.arena().allocateArray<Field>(names.size());
    size_t count = 0;
    for (CellReader::Column& column : cells_.columns()) {
      const std::string& name = names[column.index];
      if (name.empty() && (column.index != 0 || cellAt(starts).empty())) continue;
      fields[count].name = name;
      cells_.read(starts, column, fields[count++].value);
    }
    return cells_.onlyJudges() || batch.add(Value::objectOf(fields.first(count)), mark);
  }

  bool judge(const uint32_t* starts) {
    Value unused;
    for (CellReader::Column* column : judged_) cells_.read(starts, *column, unused);
    return true;
  }

  bool readCarefully(std::span<const uint32_t> starts) {
    const std::string_view row = text_.substr(starts[0], starts.back() - 1 - starts[0]);
    const size_t mark = offset_ + starts[0];
    const size_t width = header_->names.size();
    const ScanSettings& settings = chunker.settings();
    // DOS ended its files with Ctrl-Z.
    if (starts.size() == 2 && width != 1 && row.find_first_not_of(" \t\x1a") == kNone) return true;
    const bool isOpen = index_.endsInQuotes() && starts.back() > text_.size();
    const bool isShort = starts.size() <= width;
    if (isShort && settings.lenient && !isOpen) {
      filled_.assign(starts.begin(), starts.end());
      while (filled_.size() <= width) filled_.push_back(filled_.back() + 1);
    }
    const std::span<const uint32_t> cells = isShort && settings.lenient && !isOpen ? filled_ : starts;
    const std::string cause = findFault(row, starts, cells);
    const bool isTooLarge = row.size() > settings.maxDocumentBytes;
    if (cause.empty() && !isOpen && !isTooLarge)
      return add(cells.data(), starts[0] == totals_ ? mark | kTotalsMark : mark);
    // A bad row has no say in the types. The pass that gives documents will meet it.
    if (cells_.onlyJudges()) return true;
    if (isTooLarge) throw chunker.tooLarge(*chunk.file, locator.locate(mark).line);
    if (isOpen) {
      const size_t quote = starts[starts.size() - 2];
      throw Error(
          concat(locator.locate(offset_ + quote).toString(), ": the quote that opens this cell is never closed: ",
                 printable(shortened(text_.substr(quote))), "\nThe file is cut short, or else: ", kQuotingAdvice, '.'));
    }
    const auto explain = [&] { return concat(locator.locate(mark).toString(), ": ", cause); };
    // A bad row of several lines may have swallowed good ones.
    if (row.find_first_of("\r\n") != kNone) throw Error(explain());
    if (settings.read.skipBad) return batch.skip(explain);
    throw Error(
        concat(explain(), "\nMend the row, ",
               cells.size() <= width ? concat("fill short rows with null by ", option("Options::lenient"), ", ") : "",
               "or pass over bad rows with ", option("ReadOptions::skipBad"), '.'));
  }

  /// A job that names no column would not notice that the first row has gone.
  void checkHeader() const {
    const PathSet& paths = chunker.settings().paths;
    if (!header_->looksLikeData || !paths.branches().empty() || chunker.settings().lenient) return;
    throw Error(concat(chunk.file->name, ':', header_->line,
                       ": the header looks like data: ", printable(shortened(header_->text)),
                       "\nIf the file has no header, name its columns with ", option("ReadOptions::columns", "a,b,c"),
                       ". If this is one, give ", option("ReadOptions::header", concat(header_->line)), '.'));
  }

  /// Empty if the row is sound. `filled` is `starts` with any cells that were added.
  std::string findFault(std::string_view row, std::span<const uint32_t> starts,
                        std::span<const uint32_t> filled) const {
    const auto at = [&](const auto&... cause) { return concat(cause..., ": ", printable(shortened(row))); };
    if (!allText_ && !isPlainText(row)) return explainNotText(row);
    if (hasStrayText(starts)) return at("a cell goes on after its closing quote: ", kQuotingAdvice);
    const size_t width = header_->names.size();
    if (const size_t cells = filled.size() - 1; cells != width) {
      return at("the row has ", cells, cells == 1 ? " cell" : " cells", ", but ",
                header_->text.empty() ? option("ReadOptions::columns") : concat("the header in line ", header_->line),
                " has ", width,
                cells > width ? concat(" (a cell that holds the separator needs quotes; ", adviceOnHeader(), ')') : "");
    }
    if (width > 1 && row.substr(row.starts_with(kUtf8Mark) ? kUtf8Mark.size() : 0) == header_->text) {
      return at("the row repeats the header, as in files that were joined into one");
    }
    for (const size_t column : header_->unnamed) {
      if (const std::string_view cell = cellAt(&filled[column]); cell.empty() || cell == "\"\"") continue;
      return at("column ", column + 1, " has a value, but no name in the header in line ", header_->line, " (name it; ",
                adviceOnHeader(), ')');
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
  CellReader cells_;
  std::vector<Wanted> wanted_;
  std::vector<CellReader::Column*> judged_;
  bool wantsAll_ = false;
  CsvIndex index_;
  /// The chunk's rows, and where they start in it.
  std::string_view text_;
  size_t offset_ = 0;
  bool allText_ = true;
  /// Where the file's last row starts in the text, if it looks like a total.
  size_t totals_ = kNone;
  std::vector<uint32_t> filled_;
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
      return std::make_unique<CsvCutter>(file, settings);
    },
    .makeParser = [](const ParserContext& context) -> std::unique_ptr<ChunkParser> {
      return std::make_unique<CsvParser>(context);
    },
};

}  // namespace mapfold
