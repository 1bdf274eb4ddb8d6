#include "pipeline/window/window_bounds.hpp"

#include <algorithm>

#include "pipeline/operands.hpp"

namespace mapfold::pipeline {

WindowBounds::WindowBounds(Value window, const SortOrder& order, const Setting& setting) {
  if (window.exists()) expectFields(window, "documents range unit", 0);
  if (window.size() == 0) return;
  const Value unit = window["unit"];
  const bool byRows = window["documents"].exists();
  if (byRows ? window.size() != 1 : !window["range"].exists()) {
    throw wrongValue("window", "{documents: [FROM, TO]}, or {range: [FROM, TO]} with a unit for dates", window);
  }
  const Value pair = window[byRows ? "documents" : "range"];
  if (!pair.isArray() || pair.size() != 2) throw wrongValue("a window", "an array of two bounds", pair);
  std::vector<OwnedValue> offsets;
  for (Bound* bound : {&lower_, &upper_}) {
    const Value written = pair[bound == &lower_ ? 0 : 1];
    if (written == "unbounded") continue;
    const OwnedValue& offset =
        offsets.emplace_back(written == "current" ? Value(0) : view(constantOf("a bound", written, setting)));
    if (!offset.isNumber()) throw wrongValue("a bound", "a number, \"current\" or \"unbounded\"", written);
    if (byRows || written == "current") {
      bound->rows = std::clamp<int64_t>(wholeOf("a bound", offset), INT64_MIN / 2, INT64_MAX / 2);
    } else if (unit.exists()) {
      const int64_t amount = wholeOf("a bound with a unit", offset);
      bound->value.emplace(
          view(object({{"$dateAdd", object({{"startDate", "$at"}, {"unit", unit}, {"amount", amount}})}})));
    } else {
      bound->value.emplace(view(object({{"$add", array({"$at", offset})}})));
    }
  }
  if (offsets.size() == 2 && offsets[0] > offsets[1]) throw wrongValue("a window", "one from low to high", pair);
  if (byRows && !offsets.empty() && order.empty()) throw Error::usage("a window with bounds needs a sortBy");
  if (byRows) return;
  if (order.parts().size() != 1 || order.parts()[0].descending) {
    throw Error::usage("a range needs a sortBy of one field, in ascending order");
  }
  rangeType_ = unit.exists() ? Type::Date : Type::Int32;
}

size_t WindowBounds::edge(const Bound& bound, bool upper, const Partition& partition, size_t row, Arena& arena) const {
  if (bound.rows) {
    const int64_t place = static_cast<int64_t>(row) + *bound.rows + (upper ? 1 : 0);
    return static_cast<size_t>(std::clamp<int64_t>(place, 0, static_cast<int64_t>(partition.size)));
  }
  if (!bound.value) return upper ? partition.size : 0;
  const Field at("at", partition.order[row]);
  const Value limit = bound.value->evaluate(Document(Value::objectOf({&at, 1})), arena);
  size_t low = 0;
  for (size_t high = partition.size; low < high;) {
    const size_t middle = low + (high - low) / 2;
    if (const int order = compare(partition.order[middle], limit); order < 0 || (upper && order == 0)) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

WindowBounds::Rows WindowBounds::at(const Partition& partition, size_t row, Arena& arena) const {
  if (rangeType_ != Type::Missing && typeRank(partition.order[row].type()) != typeRank(rangeType_)) {
    throw Error(
        concat(rangeType_ == Type::Date ? "a range with a unit needs dates" : "a range with no unit needs numbers",
               " to sort by, not ", describe(partition.order[row])));
  }
  const size_t from = edge(lower_, false, partition, row, arena);
  return {from, std::max(from, edge(upper_, true, partition, row, arena))};
}

}  // namespace mapfold::pipeline
