#include "engine/window/window_bounds.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "value/values.hpp"

namespace mapfold {
namespace {

size_t edge(const WindowBounds::Bound& bound, bool upper, const Partition& partition, size_t row, Arena& arena) {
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

}  // namespace

WindowBounds::Rows WindowBounds::at(const Partition& partition, size_t row, Arena& arena) const {
  if (rangeType != Type::Missing && typeRank(partition.order[row].type()) != typeRank(rangeType)) {
    throw Error(
        concat(rangeType == Type::Date ? "a range with a unit needs dates" : "a range with no unit needs numbers",
               " to sort by, not ", describe(partition.order[row])));
  }
  const size_t from = edge(lower, false, partition, row, arena);
  return {from, std::max(from, edge(upper, true, partition, row, arena))};
}

}  // namespace mapfold
