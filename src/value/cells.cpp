#include "value/cells.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "value/dates.hpp"
#include "value/decimal.hpp"
#include "value/path_names.hpp"
#include "value/values.hpp"

namespace mapfold {

std::string cellText(Value value) {
  switch (value.type()) {
    case Type::String:
      return std::string(value.bytes());
    case Type::Date:
      return formatIsoDate(value.bits());
    case Type::ObjectId:
      return toHex(value.bytes());
    case Type::Decimal:
      return Decimal::of(value).toString();
    default:
      return value.isNumber() && !isFinite(value) ? Decimal::nonFinite(value.asDouble()).toString() : value.toString();
  }
}

const std::vector<Value>& CellColumns::row(Value document) {
  std::ranges::fill(row_, Value());
  path_ = document.isObject() && depth_ != 0 ? "" : "this";
  fill(document, 0);
  return row_;
}

void CellColumns::fill(Value value, int depth) {
  if (!value.isObject() || depth == depth_ || (value.size() == 0 && depth != 0)) {
    const auto [column, added] = indexes_.try_emplace(path_, names_.size());
    if (added) {
      names_.push_back(path_);
      row_.emplace_back();
    }
    row_[column->second] = value;
    return;
  }
  const size_t length = path_.size();
  for (const Field& field : value.fields()) {
    // Only a name that could be taken for another column's gets backticks.
    if (field.name.empty() || field.name.find_first_of(".`") != std::string_view::npos) {
      appendPathStep(path_, field.name);
    } else {
      path_.append(depth == 0 ? "" : ".").append(field.name);
    }
    fill(field.value, depth + 1);
    path_.resize(length);
  }
}

}  // namespace mapfold
