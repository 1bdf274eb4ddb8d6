#include "value/cells.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "value/number/decimal.hpp"
#include "value/path_names.hpp"
#include "value/strictness.hpp"
#include "value/time/dates.hpp"
#include "value/values.hpp"

namespace mapfold {

std::string cellText(Value value, const TimeZone& zone) {
  switch (value.type()) {
    case Type::String:
      return std::string(value.bytes());
    case Type::Date:
      return formatIsoDate(value.bits(), zone.offsetAt(value.bits()), exactNanos(value));
    case Type::ObjectId:
      return toHex(value.bytes());
    case Type::Decimal:
      return Decimal::of(value).toString();
    default:
      return value.isNumber() && !isFinite(value) ? Decimal::nonFinite(value.asDouble()).toString() : value.toString();
  }
}

CellColumns::CellColumns(int depth, const std::vector<std::string>& known)
    : depth_(depth), nodes_{{KnownText(""), "this"}} {
  for (const std::string& name : known) columnOf(name);
}

const std::vector<Value>& CellColumns::row(Value document) {
  std::ranges::fill(row_, Value());
  fill(0, document, 0);
  return row_;
}

void CellColumns::fill(size_t node, Value value, int depth) {
  if (!value.isObject() || depth == depth_ || (value.size() == 0 && depth != 0)) {
    if (nodes_[node].column == kNoColumn) nodes_[node].column = columnOf(nodes_[node].path);
    row_[nodes_[node].column] = value;
    return;
  }
  const std::span<const Field> fields = value.fields();
  if (nodes_[node].expected.size() < fields.size()) nodes_[node].expected.resize(fields.size(), kNoColumn);
  for (size_t i = 0; i < fields.size(); ++i) {
    size_t child = nodes_[node].expected[i];
    if (child == kNoColumn || !nodes_[child].name.equals(fields[i].name)) {
      child = childOf(node, fields[i].name);
      nodes_[node].expected[i] = child;
    }
    if (const size_t column = nodes_[child].column; column != kNoColumn && !fields[i].value.isObject()) {
      row_[column] = fields[i].value;
    } else {
      fill(child, fields[i].value, depth + 1);
    }
  }
}

size_t CellColumns::childOf(size_t node, std::string_view name) {
  if (const auto known = nodes_[node].children.find(name); known != nodes_[node].children.end()) return known->second;
  std::string path = node == 0 ? "" : nodes_[node].path;
  // Only a name that could be taken for another column's gets backticks.
  if (name.empty() || name.find_first_of(".`") != std::string_view::npos) {
    appendPathStep(path, name);
  } else {
    path.append(node == 0 ? "" : ".").append(name);
  }
  nodes_[node].children.emplace(name, nodes_.size());
  nodes_.push_back({KnownText(name), std::move(path)});
  return nodes_.size() - 1;
}

size_t CellColumns::columnOf(const std::string& path) {
  const auto [column, added] = indexes_.try_emplace(path, names_.size());
  if (added) {
    names_.push_back(path);
    row_.emplace_back();
  }
  return column->second;
}

}  // namespace mapfold
