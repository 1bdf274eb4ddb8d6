#include <algorithm>
#include <array>
#include <cmath>
#include <deque>
#include <map>

#include "api/sink.hpp"
#include "base/text.hpp"
#include "base/words.hpp"
#include "input/csv/column_type.hpp"
#include "mapfold/csv.hpp"
#include "value/cells.hpp"
#include "value/json/json_writer.hpp"
#include "value/limits.hpp"

namespace mapfold {
namespace {

/// As many as the widest spreadsheets have. More means that the field names are data.
constexpr size_t kMostColumns = 16'384;

struct CellStyle {
  TimeZone zone;
  bool verbatim;
  bool tabs;

  char separator() const { return tabs ? '\t' : ','; }
  std::string_view lineEnd() const { return tabs ? "\n" : "\r\n"; }
};

bool looksLikeFormula(std::string_view text) {
  if (text.starts_with('\t') || text.starts_with('\r')) return true;
  text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
  for (const std::string_view start : {"=", "+", "-", "@", "＝", "＋", "－", "＠"}) {
    if (text.starts_with(start)) return true;
  }
  return false;
}

/// Not zero if a byte of the word needs quotes. Semicolons and tabs do too: where they are the separator, they would
/// start a cell of their own.
[[gnu::always_inline]] inline uint64_t bytesToQuote(uint64_t word) {
  using Bytes = uint8_t __attribute__((vector_size(8)));
  const auto bytes = std::bit_cast<Bytes>(word);
  return std::bit_cast<uint64_t>((bytes == '"') | (bytes == ',') | (bytes == ';') | (bytes == '\t') | (bytes == '\r') |
                                 (bytes == '\n'));
}

/// Unquoted, it would be read back as another type.
[[gnu::always_inline]] inline bool spellsValue(std::string_view text) {
  // Ids start and end with letters or digits at random, so the usual answer takes one branch.
  const auto [low, high] = std::minmax(text[0], text.back());
  if ((int{high <= '9'} | int{low == ' '} | int{text.size() / 2 == 2}) == 0) return false;
  if (low == ' ' && (text = withoutPadding(text)).empty()) return false;
  if (text[0] > '9') return spellsBoolean(text);
  if (text.back() > '9') return false;
  const Numeral numeral(text);
  return numeral.form() != Numeral::Form::None && !numeral.mayBeCode();
}

/// So it is no formula.
inline bool startsPlainly(char first) {
  static constexpr auto kPlain = [] {
    std::array<bool, 256> plain{};
    for (int byte = 0; byte < 128; ++byte) plain[byte] = (byte | 0x20) >= 'a' || (byte >= '0' && byte <= '9');
    for (int byte = 128; byte < 256; ++byte) plain[byte] = byte != 0xef;
    return plain;
  }();
  return kPlain[static_cast<uint8_t>(first)];
}

void appendText(Buffer& out, std::string_view text, bool isString, const CellStyle& style) {
  if (text.empty()) return out.append("\"\"");
  const bool isValue = isString && spellsValue(text);
  const bool isOdd = copyTesting(out.room(text.size()), text, bytesToQuote);
  const bool quoted = isValue || (isOdd && (!style.tabs || text.find_first_of("\"\t\r\n") != kNone));
  if (quoted) out.push('"');
  if (isString && !isValue && !style.verbatim && looksLikeFormula(text)) out.push('\'');
  for (size_t quote = 0; quoted && (quote = text.find('"')) != kNone; text.remove_prefix(quote + 1)) {
    out.append(text.substr(0, quote + 1));
    out.push('"');
  }
  out.append(text);
  if (quoted) out.push('"');
}

/// Null is an empty cell, and empty text is `""`.
[[gnu::noinline]] void appendCell(Buffer& out, Value cell, const CellStyle& style) {
  if (cell.isString()) {
    appendText(out, cell.bytes(), true, style);
  } else if (cell.type() == Type::Double && std::isfinite(cell.asDouble())) {
    appendJson(out, cell);
  } else if (!cell.isNull()) {
    appendText(out, cellText(cell, style.zone), false, style);
  }
}

/// Writes an integer, or a text that needs no marks, and returns its end. Null for any other cell.
[[gnu::always_inline]] inline char* writePlainCell(char* to, Value cell) {
  if (cell.isInteger()) return writeInteger(to, cell.bits());
  const std::string_view text = cell.bytes();
  if (!cell.isString() || text.empty()) return nullptr;
  const auto test = [](uint64_t word) __attribute__((always_inline)) { return bytesToQuote(word); };
  return !startsPlainly(text[0]) || copyTesting(to, text, test) || spellsValue(text) ? nullptr : to + text.size();
}

void appendRow(Buffer& out, std::span<const Value> cells, const CellStyle& style) {
  constexpr size_t kNumberBytes = 24;
  size_t room = kNumberBytes;
  for (const Value& cell : cells) room += kNumberBytes + cell.bytes().size();
  const char separator = style.separator();
  char* to = out.room(room);
  for (const Value& cell : cells) {
    char* end = writePlainCell(to, cell);
    if (end == nullptr) {
      out.endAt(to);
      appendCell(out, cell, style);
      end = out.room(room);
    }
    *end = separator;
    to = end + 1;
  }
  out.endAt(cells.empty() ? to : to - 1);
  style.tabs ? out.push('\n') : out.appendRaw(std::array{'\r', '\n'});
}

Error tooManyColumns() {
  return Error(concat("the CSV would have more than ", kMostColumns, " columns: write JSON lines instead"));
}

/// The header is known only at the end. Until then each worker writes rows with the columns that it has met.
struct Draft {
  /// Rows with the first `columns` of one worker.
  struct Stretch {
    /// Where each of the worker's columns is in the header.
    std::shared_ptr<const std::vector<size_t>> places;
    size_t columns;
    size_t bytes;
  };

  std::vector<std::string> header;
  std::map<std::string, size_t> places;
  std::deque<Stretch> stretches;
};

class RowEncoder final : public Encoder {
 public:
  RowEncoder(Draft& draft, const CellStyle& style) : draft_(draft), style_(style) {}

  bool append(Buffer& out, Value document) override {
    const std::vector<Value>& cells = columns_.row(document);
    if (cells.size() != count_) {
      if (!out.empty()) return false;
      if ((count_ = cells.size()) > kMostColumns) throw tooManyColumns();
    }
    appendRow(out, cells, style_);
    return true;
  }

  void wrote(size_t bytes) override {
    for (const std::string& name : std::span(columns_.names()).first(count_).subspan(places_->size())) {
      const auto [place, isNew] = draft_.places.emplace(name, draft_.header.size());
      if (isNew) draft_.header.push_back(name);
      places_->push_back(place->second);
    }
    if (draft_.header.size() > kMostColumns) throw tooManyColumns();
    draft_.stretches.push_back({places_, count_, bytes});
  }

 private:
  Draft& draft_;
  const CellStyle& style_;
  CellColumns columns_{kMaxNesting};
  size_t count_ = 0;
  std::shared_ptr<std::vector<size_t>> places_ = std::make_shared<std::vector<size_t>>();
};

/// Writes rows that `appendRow` made, with their cells moved to their places among `width` columns.
void writeRearranged(std::string_view rows, std::span<const size_t> places, size_t width, const CellStyle& style,
                     const LineWriter& writer) {
  constexpr size_t kMostHeld = 256 << 10;
  std::vector<std::string_view> cells(width);
  Buffer out;
  for (size_t at = 0; at < rows.size(); at += style.lineEnd().size() - 1) {
    for (size_t column = 0; column < std::max<size_t>(places.size(), 1); ++column) {
      const size_t start = at;
      for (bool quoted = false; quoted || (rows[at] != style.separator() && rows[at] != style.lineEnd()[0]); ++at)
        quoted ^= rows[at] == '"';
      if (!places.empty()) cells[places[column]] = rows.substr(start, at - start);
      ++at;
    }
    for (const std::string_view& cell : cells) {
      if (&cell != cells.data()) out.push(style.separator());
      out.append(cell);
    }
    if (width == 1 && cells[0].empty()) out.append("\"\"");  // readers skip a blank line
    out.append(style.lineEnd());
    if (out.size() < kMostHeld && at + 1 < rows.size()) continue;
    writer(out.view());
    out.clear();
  }
}

}  // namespace

JobFacts printAsCsv(const Runtime& runtime, const Sink::Produce& produce, const LineWriter& writer,
                    const CsvOptions& options) {
  const CellStyle style{runtime.strictness.zone, options.verbatim, options.tabs};
  Draft draft;
  Spool rows(runtime, "");
  JobFacts facts =
      produce({Output::Encoding::Own, rows.output().write, [&] { return std::make_unique<RowEncoder>(draft, style); }});
  rows.finish();
  const size_t width = draft.header.size();
  if (width == 0) return facts;

  Buffer header;
  appendRow(header, std::vector<Value>(draft.header.begin(), draft.header.end()), style);
  writer(header.view());
  rows.forEachBlock([&](std::string_view block) {
    runtime.interrupt.check();
    for (; !block.empty(); draft.stretches.pop_front()) {
      const Draft::Stretch& stretch = draft.stretches.front();
      const std::span<const size_t> places = std::span(*stretch.places).first(stretch.columns);
      const std::string_view text = block.substr(0, stretch.bytes);
      width > 1 && places.size() == width&& std::ranges::is_sorted(places)
          ? writer(text)
          : writeRearranged(text, places, width, style, writer);
      block.remove_prefix(text.size());
    }
  });
  return facts;
}

Skipped writeCsv(const Collection& documents, const LineWriter& writer, const FindOptions& options,
                 const CsvOptions& csv) {
  return documents.findInto(Out::csv(std::cref(writer), csv), options).skipped;
}

}  // namespace mapfold
