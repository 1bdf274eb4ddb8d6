#include "mapfold/csv.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include "api/collection_state.hpp"
#include "base/text.hpp"
#include "engine/exec/pass.hpp"
#include "input/csv/column_type.hpp"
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
};

bool looksLikeFormula(std::string_view text) {
  if (text.starts_with('\t') || text.starts_with('\r')) return true;
  text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
  for (const std::string_view start : {"=", "+", "-", "@", "＝", "＋", "－", "＠"}) {
    if (text.starts_with(start)) return true;
  }
  return false;
}

bool needsQuotes(std::string_view text) {
  // Semicolons and tabs too: where they are the separator, they would start a cell of their own.
  static constexpr auto kSpecial = [] {
    std::array<bool, 256> special{};
    for (const char c : std::string_view("\",;\t\r\n")) special[static_cast<uint8_t>(c)] = true;
    return special;
  }();
  bool any = text.empty();
  for (const char c : text) any |= kSpecial[static_cast<uint8_t>(c)];
  return any;
}

/// Unquoted, it would be read back as another type.
bool spellsValue(std::string_view text) {
  if (text.empty() || text[0] > '9') return spellsBoolean(text);
  const Numeral numeral(withoutPadding(text));
  return numeral.form() != Numeral::Form::None && !numeral.mayBeCode();
}

void appendText(Buffer& out, std::string_view text, bool isString, const CellStyle& style) {
  const bool startsPlainly =
      !text.empty() && ((text[0] | 0x20) >= 'a' || isDigit(text[0])) && text[0] != '@' && text[0] != '\xef';
  const bool isValue = isString && spellsValue(text);
  const bool guarded = isString && !startsPlainly && !isValue && !style.verbatim && looksLikeFormula(text);
  const bool quoted = isValue || needsQuotes(text);
  if (quoted) out.push('"');
  if (guarded) out.push('\'');
  for (size_t quote = 0; quoted && (quote = text.find('"')) != std::string_view::npos; text.remove_prefix(quote + 1)) {
    out.append(text.substr(0, quote + 1));
    out.push('"');
  }
  out.append(text);
  if (quoted) out.push('"');
}

/// Null is an empty cell, and empty text is `""`.
template <class Cells>
void appendRow(Buffer& out, const Cells& cells, const CellStyle& style) {
  const size_t start = out.size();
  for (const auto& cell : cells) {
    if (&cell != cells.data()) out.push(',');
    const Value value = cell;
    if (value.isString()) {
      appendText(out, value.bytes(), true, style);
    } else if (value.isInteger() || (value.type() == Type::Double && std::isfinite(value.asDouble()))) {
      appendJson(out, value);
    } else if (!value.isNull()) {
      appendText(out, cellText(value, style.zone), false, style);
    }
  }
  out.append(out.size() == start ? "\"\"\r\n" : "\r\n");  // readers skip a blank line
}

/// One worker's part in a pass over documents, of which it can hand on what it made in input order.
class TurnTaker : public DocumentSink {
 public:
  TurnTaker(const TurnTaker&) = delete;
  void skip(const std::function<std::string()>& /*explain*/) override {}

  /// `Worker` derives from this class, and is made from the turnstile and the arguments.
  template <class Worker, class... Arguments>
  static void runAll(const Runtime& runtime, const std::shared_ptr<const Spool>& spool, Arguments&... arguments) {
    const auto source = Spool::source(spool);
    Turnstile turns;
    runWorkers(workersFor(runtime, source->mostChunks()), [&] {
      try {
        Worker worker(turns, arguments...);
        for (const auto reader = source->reader(); reader->next(); turns.next()) {
          runtime.interrupt.check();
          worker.ticket_ = reader->ticket();
          reader->read(worker);
          if (!worker.takeTurn()) return;
        }
      } catch (...) {
        turns.close();
        throw;
      }
    });
  }

 protected:
  explicit TurnTaker(Turnstile& turns) : turns_(turns) {}
  ~TurnTaker() = default;

  /// Waits for the earlier chunks, and calls `handOn`. False if another worker has failed.
  bool takeTurn() {
    if (!turns_.await(ticket_)) return false;
    handOn();
    return true;
  }
  virtual void handOn() = 0;

 private:
  Turnstile& turns_;
  uint64_t ticket_ = 0;
};

struct Header {
  std::vector<std::string> names;
  std::set<std::string> known;
};

class ColumnFinder final : public TurnTaker {
 public:
  ColumnFinder(Turnstile& turns, Header& header) : TurnTaker(turns), header_(header) {}

  bool take(const Batch& batch) override {
    return std::ranges::all_of(batch.rows,
                               [&](size_t row) { return columns_.row(batch.slot(row, 0)).size() <= kMostColumns; });
  }

 private:
  void handOn() override {
    for (; handed_ < columns_.names().size(); ++handed_) {
      if (header_.known.insert(columns_.names()[handed_]).second) header_.names.push_back(columns_.names()[handed_]);
    }
    if (header_.names.size() <= kMostColumns) return;
    throw Error(concat("the CSV would have more than ", kMostColumns, " columns: write JSON lines instead"));
  }

  Header& header_;
  CellColumns columns_{kMaxNesting};
  size_t handed_ = 0;
};

class RowWriter final : public TurnTaker {
 public:
  RowWriter(Turnstile& turns, const Header& header, const CellStyle& style, const LineWriter& writer)
      : TurnTaker(turns), columns_(kMaxNesting, header.names), style_(style), writer_(writer) {}

  bool take(const Batch& batch) override {
    constexpr size_t kMostHeld = 1 << 20;
    for (const size_t row : batch.rows) appendRow(text_, columns_.row(batch.slot(row, 0)), style_);
    return text_.size() < kMostHeld || takeTurn();
  }

 private:
  void handOn() override {
    if (!text_.empty()) writer_(text_.view());
    text_.clear();
  }

  CellColumns columns_;
  const CellStyle& style_;
  const LineWriter& writer_;
  Buffer text_;
};

}  // namespace

Skipped writeCsv(const Collection& documents, const LineWriter& writer, const FindOptions& options,
                 const CsvOptions& csv) {
  const CellStyle style{TimeZone(options.timezone), csv.verbatim};
  // The header needs a pass of its own, and a pipe can be read only once.
  Skipped skipped;
  const bool takesAll =
      options.query.is_null() && options.sort.is_null() && options.limit == 0 && options.select.empty();
  const Collection chosen = takesAll && documents.knownSize() ? documents : documents.find(options, &skipped);
  const Runtime runtime(options.execution);
  Header header;
  TurnTaker::runAll<ColumnFinder>(runtime, dataOf(chosen).spool, header);
  if (header.names.empty()) return skipped;
  Buffer text;
  appendRow(text, header.names, style);
  writer(text.view());
  TurnTaker::runAll<RowWriter>(runtime, dataOf(chosen).spool, header, style, writer);
  return skipped;
}

}  // namespace mapfold
