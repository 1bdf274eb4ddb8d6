#include "mapfold/csv.hpp"

#include "base/text.hpp"
#include "value/cells.hpp"
#include "value/limits.hpp"

namespace mapfold {
namespace {

/// As many as the widest spreadsheets have. More means that the field names are data.
constexpr size_t kMostColumns = 16'384;

bool looksLikeFormula(std::string_view text) {
  if (text.starts_with('\t') || text.starts_with('\r')) return true;
  text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
  for (const std::string_view start : {"=", "+", "-", "@", "＝", "＋", "－", "＠"}) {
    if (text.starts_with(start)) return true;
  }
  return false;
}

/// Null is an empty cell, and empty text is `""`.
void appendCell(std::string& out, Value value) {
  if (value.isNull()) return;
  const std::string text = concat(value.isString() && looksLikeFormula(value.bytes()) ? "'" : "", cellText(value));
  // Semicolons and tabs too: where they are the separator, they would start a cell of their own.
  if (!text.empty() && text.find_first_of("\",;\t\r\n") == std::string::npos) {
    out += text;
    return;
  }
  out += '"';
  for (const char c : text) out.append(c == '"' ? 2 : 1, c);
  out += '"';
}

template <class Cells>
void appendRow(std::string& out, const Cells& cells) {
  const size_t start = out.size();
  for (const auto& cell : cells) {
    if (&cell != cells.data()) out += ',';
    appendCell(out, cell);
  }
  out += out.size() == start ? "\"\"\r\n" : "\r\n";  // readers skip a blank line
}

}  // namespace

Skipped writeCsv(const Collection& documents, const LineWriter& writer, const FindOptions& options) {
  constexpr size_t kWriteBytes = 64 << 10;
  // The header needs a pass of its own, and a pipe can be read only once.
  Skipped skipped;
  const Collection chosen = documents.find(options, &skipped);
  const FindOptions all{.execution = options.execution};
  CellColumns columns(kMaxNesting);
  chosen.forEach(
      [&](const Document& document) {
        if (columns.row(document).size() > kMostColumns)
          throw Error(concat("the CSV would have more than ", kMostColumns, " columns: write JSON lines instead"));
      },
      all);
  if (columns.names().empty()) return skipped;
  std::string text;
  appendRow(text, columns.names());
  chosen.forEach(
      [&](const Document& document) {
        if (text.size() >= kWriteBytes) writer(std::exchange(text, ""));
        appendRow(text, columns.row(document));
      },
      all);
  writer(text);
  return skipped;
}

}  // namespace mapfold
