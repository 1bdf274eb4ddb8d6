#include "value/batch.hpp"

#include <algorithm>
#include <numeric>

#include "base/lasting.hpp"
#include "value/partial.hpp"

namespace mapfold {

RowLayout::RowLayout(PathSet paths) : paths_(std::move(paths)), slots_{{PathStep(""), paths_.isAll()}} {
  std::vector<const PathSet*> nodes = {&paths_};
  for (size_t slot = 0; slot < nodes.size(); ++slot) {
    slots_[slot].first = slots_.size();
    slots_[slot].count = nodes[slot]->branches().size();
    for (const PathSet::Branch& branch : nodes[slot]->branches()) {
      slots_.push_back({PathStep(branch.name), branch.inner.isAll()});
      nodes.push_back(&branch.inner);
    }
  }
}

const RowLayout& RowLayout::whole() {
  static const RowLayout& kWhole = lasting(RowLayout(PathSet::all()));
  return kWhole;
}

std::optional<size_t> RowLayout::childNamed(size_t slot, std::string_view name) const {
  for (size_t child = slots_[slot].first; child < slots_[slot].first + slots_[slot].count; ++child) {
    if (slots_[child].step.name.equals(name)) return child;
  }
  return std::nullopt;
}

size_t RowLayout::slotOf(PathView& path) const {
  size_t slot = 0;
  for (; !path.empty(); path = path.subspan(1)) {
    const auto child = childNamed(slot, path[0].name.text());
    if (!child) break;
    slot = *child;
  }
  return slot;
}

void RowLayout::fill(Field* row, size_t slot, Value value) const {
  const Slot& node = slots_[slot];
  row[slot].value = !node.whole && value.isObject() ? partOfObject({row + node.first, node.count}) : value;
  for (size_t child = node.first; child < node.first + node.count; ++child) {
    const Value inner = slots_[child].step.fieldOf(value);
    if (slots_[child].whole) {
      row[child].value = inner;
    } else {
      fill(row, child, inner);
    }
  }
}

Batch::Rows Batch::firstRows(size_t count) {
  static constexpr auto kAll = [] {
    std::array<Row, kMostRows> numbers{};
    std::iota(numbers.begin(), numbers.end(), Row{0});
    return numbers;
  }();
  return Rows(kAll).first(count);
}

}  // namespace mapfold
