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

/// It cannot be taken for a path.
static bool isPlainColumn(std::string_view name) { return !name.empty() && name.find_first_of(".`") == kNone; }

CellColumns::CellColumns(int depth, const std::vector<std::string>& known)
    : depth_(depth), nodes_{{KnownText(""), "this"}} {
  for (const std::string& name : known) columnOf(name);
}

/// Its fields are all of the columns, in their order.
inline bool CellColumns::hasPlainRow(Value document) const {
  const auto fits = [](const Field& field, const KnownText& name) {
    return name.equals(field.name) && !field.value.isObject();
  };
  return document.isObject() && depth_ != 0 && plainNames_.size() == row_.size() &&
         std::ranges::equal(document.fields(), plainNames_, fits);
}

const std::vector<Value>& CellColumns::row(Value document) {
  if (hasPlainRow(document)) {
    std::ranges::transform(document.fields(), row_.begin(), &Field::value);
    return row_;
  }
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
  if (!isPlainColumn(name)) {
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
    if (isPlainColumn(path)) plainNames_.emplace_back(path);
    row_.emplace_back();
  }
  return column->second;
}

}  // namespace mapfold
