#include "query/mongo/element_search.hpp"

#include <algorithm>
#include <numeric>
#include <vector>

namespace mapfold {
namespace {

/// Only a hint: another array may have taken the same memory since. So a miss proves nothing.
struct ElementOrder {
  bool finds(Value wanted) const {
    size_t low = 0;
    for (size_t high = places.size(); low < high;) {
      const size_t middle = low + (high - low) / 2;
      const auto order = elements[places[middle]] <=> wanted;
      if (order == 0) return true;
      order < 0 ? low = middle + 1 : high = middle;
    }
    return false;
  }

  std::span<const Value> elements;
  /// Sorted by their elements, or empty.
  std::vector<size_t> places{};
  /// The comparisons that `places` might have saved.
  size_t wasted = 0;
};

}  // namespace

bool hasElement(std::span<const Value> elements, Value wanted) {
  constexpr size_t kShort = 64;
  // About what a sort costs.
  constexpr size_t kScansPerSort = 16;
  if (elements.size() <= kShort) return std::ranges::find(elements, wanted) != elements.end();
  thread_local ElementOrder order;
  if (order.elements.data() != elements.data() || order.elements.size() != elements.size()) order = {elements};
  if (order.finds(wanted)) return true;
  const auto place = static_cast<size_t>(std::ranges::find(elements, wanted) - elements.begin());
  if (place == elements.size()) return false;
  if ((order.wasted += place) > kScansPerSort * elements.size()) {
    order.places.resize(elements.size());
    std::iota(order.places.begin(), order.places.end(), 0);
    std::ranges::sort(order.places, [&](size_t left, size_t right) { return elements[left] < elements[right]; });
    order.wasted = 0;
  }
  return true;
}

}  // namespace mapfold
