#include "cli/views.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <optional>
#include <set>

#include "base/text.hpp"
#include "value/cells.hpp"
#include "value/values.hpp"

namespace mapfold::cli {
namespace {

constexpr std::string_view kGap = "  ";
constexpr std::string_view kBold = "1";
constexpr std::string_view kDim = "2";
constexpr std::string_view kCyan = "36";
constexpr std::string_view kRed = "31";

void writeLine(std::string line, const LineWriter& write = writeOut) {
  line.erase(line.find_last_not_of(' ') + 1);
  write(line + '\n');
}

/// A double has 15 digits that are always right. The rest is noise to the eye: 0.36184499999999997.
std::string roundedText(Value value, const TimeZone& zone = {}) {
  if (value.type() != Type::Double || !std::isfinite(value.asDouble())) return cellText(value, zone);
  std::array<char, 32> digits{};
  const char* end = std::to_chars(digits.begin(), digits.end(), value.asDouble(), std::chars_format::general, 15).ptr;
  double rounded = value.asDouble();
  // Past 10^15, whole digits would turn into zeros.
  if (std::abs(rounded) < 1e15) std::from_chars(digits.data(), end, rounded);
  return cellText(rounded);
}

/// Text is bare, unless it would then be invisible or look like a value of another type in its column.
std::string shown(Value value, bool quoteText, const TimeZone& zone) {
  if (!value.exists()) return "";
  const std::string_view text = value.isString() ? value.bytes() : "-";
  const bool quoted = value.isString() && (quoteText || text.empty() || text.front() == ' ' || text.back() == ' ');
  return printable(quoted ? value.toString() : roundedText(value, zone));
}

struct TableColumn {
  size_t width = 0;
  size_t quotedWidth = 0;
  bool hasText = false;
  bool hasNumbers = false;
  bool hasOthers = false;
  bool hasNull = false;
  bool hasTextNull = false;

  bool mixed() const { return (hasText && (hasNumbers || hasOthers)) || (hasNull && hasTextNull); }
  bool numeric() const { return hasNumbers && !hasText && !hasOthers; }
  void measure(Value value, const TimeZone& zone) {
    if (value.exists()) width = std::max(width, displayWidth(shown(value, false, zone)));
    if (value.isString()) quotedWidth = std::max(quotedWidth, displayWidth(shown(value, true, zone)));
    hasNull = hasNull || (value.exists() && value.isNull());
    hasTextNull = hasTextNull || value == "null";
    if (!value.isNull()) (value.isString() ? hasText : value.isNumber() ? hasNumbers : hasOthers) = true;
  }
};

struct Table {
  CellColumns cells;
  std::vector<TableColumn> columns{};
};

/// Opens objects down to `depth`. None if that gives far more columns than any document fills, as when names are data.
std::optional<Table> measureTable(const Collection& rows, const FindOptions& options, int depth) {
  constexpr size_t kFewColumns = 100;
  const TimeZone zone(options.timezone);
  Table table{CellColumns(depth)};
  size_t mostFilled = 0;
  bool sparse = false;
  rows.forEach(
      [&](const Document& document) {
        if (sparse) return;
        const std::vector<Value>& row = table.cells.row(document);
        table.columns.resize(row.size());
        for (size_t i = 0; i < row.size(); ++i) table.columns[i].measure(row[i], zone);
        mostFilled = std::max(mostFilled, static_cast<size_t>(std::ranges::count_if(row, &Value::exists)));
        sparse = row.size() > kFewColumns + 4 * mostFilled;
      },
      options);
  return sparse ? std::nullopt : std::optional(std::move(table));
}

/// Narrows the widest columns, then drops the last ones. Numbers are never cut, since a part would read as a number.
void fitToScreen(std::vector<TableColumn>& columns, size_t screenWidth) {
  constexpr size_t kNarrowest = 16;
  const auto widthAt = [](const TableColumn& column, size_t most) {
    return column.numeric() ? column.width : std::min(column.width, most);
  };
  const auto totalAt = [&](size_t most) {
    size_t total = 0;
    for (const TableColumn& column : columns) total += widthAt(column, most) + kGap.size();
    return total - kGap.size();
  };
  columns.resize(std::min(columns.size(), screenWidth));
  while (columns.size() > 1 && totalAt(kNarrowest) > screenWidth) columns.pop_back();
  size_t most = screenWidth;
  while (most > 1 && totalAt(most) > screenWidth) --most;
  for (TableColumn& column : columns) column.width = widthAt(column, most);
}

std::string labelOf(Value key, const TimeZone& zone) {
  if (!key.isObject() || key.size() == 0) return shown(key, key == "null", zone);
  std::vector<std::string> parts;
  for (const Field& field : key.fields()) parts.push_back(shown(field.value, false, zone));
  return joined(parts, " ");
}

/// How a chart shortens its labels.
struct LabelCut {
  size_t width;
  bool inMiddle = false;

  std::string apply(std::string_view label) const {
    return inMiddle ? fitted(cutInMiddle(label, width), width) : fitted(label, width);
  }
  bool keepsApart(const std::set<std::string>& labels) const {
    std::set<std::string> seen;
    return std::ranges::all_of(labels, [&](const std::string& label) { return seen.insert(apply(label)).second; });
  }
};

/// Cuts the end or else the middle, at the least width from `width` on that leaves no two labels the same.
LabelCut chooseCut(const std::set<std::string>& labels, size_t width, size_t widest) {
  for (; width < widest; width += width / 8 + 1) {
    for (const bool inMiddle : {false, true}) {
      if (const LabelCut cut{width, inMiddle}; cut.keepsApart(labels)) return cut;
    }
  }
  return {widest};
}

Value heightOf(Value result, const Top& ranking) {
  const Value value = ranking.rankOf(result);
  if (value.isNumber() || (value.isNull() && value.exists())) return value;
  throw Error(concat("a chart needs a number as the value of each _id, not ", describe(value),
                     value.isObject() ? ": choose a field with --by" : ""));
}

}  // namespace

void printTable(const Collection& rows, const FindOptions& options, const Screen& screen, const LineWriter& write) {
  // One long cell must not pad all other rows to its length.
  constexpr size_t kMostPadding = 200;
  const TimeZone zone(options.timezone);
  std::optional<Table> table;
  for (int depth = 2; !table; --depth) table = measureTable(rows, options, depth);
  CellColumns& cells = table->cells;
  std::vector<TableColumn>& columns = table->columns;
  if (columns.empty()) return;
  for (size_t i = 0; i < columns.size(); ++i) {
    columns[i].width = std::max(
        {columns[i].width, columns[i].mixed() ? columns[i].quotedWidth : 0, displayWidth(printable(cells.names()[i]))});
  }
  if (screen.terminal) fitToScreen(columns, screen.columns);
  const auto inColumn = [&](const std::string& text, const TableColumn& column) {
    const size_t width =
        screen.terminal ? column.width : std::max(std::min(column.width, kMostPadding), displayWidth(text));
    return fitted(text, width, column.numeric());
  };

  const auto writeRow = [&](const auto& cellAt) {
    std::string line;
    for (size_t i = 0; i < columns.size(); ++i) line.append(i == 0 ? "" : kGap).append(cellAt(i, columns[i]));
    writeLine(line, write);
  };
  writeRow([&](size_t i, const TableColumn& column) {
    return screen.styled(kBold, inColumn(printable(cells.names()[i]), column));
  });
  writeRow([&](size_t /*i*/, const TableColumn& column) {
    std::string rule;
    for (size_t at = 0; at < (screen.terminal ? column.width : std::min(column.width, kMostPadding)); ++at) rule += "─";
    return screen.styled(kDim, rule);
  });
  rows.forEach(
      [&](const Document& document) {
        const std::vector<Value>& row = cells.row(document);
        writeRow([&](size_t i, const TableColumn& column) {
          const std::string text = inColumn(shown(row[i], column.mixed(), zone), column);
          return row[i].exists() && row[i].isNull() ? screen.styled(kDim, text) : text;
        });
      },
      options);
  if (const size_t hidden = cells.names().size() - columns.size(); hidden != 0) {
    writeLine(screen.styled(kDim, concat("… ", hidden, hidden == 1 ? " more column" : " more columns",
                                         ": --format jsonl or csv gives all")),
              write);
  }
}

void printChart(const Collection& rows, const FindOptions& options, const std::string& by, const Screen& screen) {
  const Top ranking{.by = by};
  const TimeZone zone(options.timezone);
  size_t labelWidth = 0;
  std::set<std::string> longLabels;
  size_t numberWidth = 0;
  // Halves, so that the span from the lowest to the highest cannot overflow.
  double lowest = 0;
  double highest = 0;
  const auto halfOf = [](Value height) {
    return height.isNumber() && std::isfinite(height.asDouble()) ? height.asDouble() / 2 : 0;
  };
  rows.forEach(
      [&](const Document& result) {
        const Value height = heightOf(result, ranking);
        const std::string label = labelOf(result["_id"], zone);
        labelWidth = std::max(labelWidth, displayWidth(label));
        if (displayWidth(label) >= screen.columns / 3) longLabels.insert(label);
        numberWidth = std::max(numberWidth, roundedText(height).size());
        lowest = std::min(lowest, halfOf(height));
        highest = std::max(highest, halfOf(height));
      },
      options);
  constexpr size_t kLeastRoom = 8;
  const LabelCut cut = chooseCut(longLabels, screen.columns / 3, labelWidth);
  const size_t taken = cut.width + numberWidth + 2 * kGap.size() + 1;
  const auto room = static_cast<double>(std::max(screen.columns, taken + kLeastRoom) - taken);
  const auto columnsFor = [&](double half) {
    return highest > lowest ? std::abs(half) / (highest - lowest) * room : 0;
  };
  // Bars left of the axis take whole columns, because there are no eighths that lean right.
  const auto axis = static_cast<size_t>(std::lround(columnsFor(lowest)));
  rows.forEach(
      [&](const Document& result) {
        const Value height = heightOf(result, ranking);
        const double half = halfOf(height);
        const double length = half < 0   ? std::round(columnsFor(half))
                              : half > 0 ? std::max(columnsFor(half), 0.125)
                                         : 0;
        writeLine(concat(cut.apply(labelOf(result["_id"], zone)), kGap, fitted(roundedText(height), numberWidth, true),
                         kGap, std::string(axis - (half < 0 ? static_cast<size_t>(length) : 0), ' '),
                         screen.styled(half < 0 ? kRed : kCyan, bar(length))));
      },
      options);
}

}  // namespace mapfold::cli
