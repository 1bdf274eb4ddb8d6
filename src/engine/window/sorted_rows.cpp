#include "engine/window/sorted_rows.hpp"

#include <algorithm>

#include "value/values.hpp"

namespace mapfold {

template <class IsBefore>
SortedRows::Spot SortedRows::seek(const IsBefore& isBefore) const {
  const auto block = std::partition_point(blocks_.begin(), blocks_.end() - 1,
                                          [&](const auto& items) { return isBefore(items.back()); });
  return {static_cast<size_t>(block - blocks_.begin()),
          static_cast<size_t>(std::partition_point(block->begin(), block->end(), isBefore) - block->begin())};
}

SortedRows::Spot SortedRows::spotOf(Item item) const {
  return seek([&](const Item& other) {
    if (const int order = compare(other.value, item.value); order != 0) return order < 0;
    return other.row < item.row ? !speltBefore(item.value, other.value) : speltBefore(other.value, item.value);
  });
}

bool SortedRows::hasEqualNeighbour(Spot spot) const {
  const auto [block, index] = spot;
  const std::vector<Item>& items = blocks_[block];
  const auto equals = [&](const Item& other) { return other.value == items[spot.index].value; };
  return (index != 0 ? equals(items[index - 1]) : block != 0 && equals(blocks_[block - 1].back())) ||
         (index + 1 != items.size() ? equals(items[index + 1])
                                    : block + 1 != blocks_.size() && equals(blocks_[block + 1].front()));
}

void SortedRows::clear() {
  blocks_.clear();
  size_ = distinct_ = 0;
}

void SortedRows::insert(Value value, size_t row) {
  insertAt(blocks_.empty() ? Spot{} : spotOf({value, row}), {value, row});
}

void SortedRows::insertDistinct(Value value, size_t row) {
  if (blocks_.empty()) return insert(value, row);
  const Spot spot = seek([value](const Item& other) { return other.value < value; });
  std::vector<Item>& items = blocks_[spot.block];
  if (spot.index == items.size() || items[spot.index].value != value) return insertAt(spot, {value, row});
  if (speltBefore(value, items[spot.index].value)) items[spot.index] = {value, row};
}

void SortedRows::insertAt(Spot spot, Item item) {
  constexpr size_t kLeastSplit = 128;
  std::vector<Item>& items = blocks_.empty() ? blocks_.emplace_back() : blocks_[spot.block];
  items.insert(items.begin() + static_cast<ptrdiff_t>(spot.index), item);
  ++size_;
  if (!hasEqualNeighbour(spot)) ++distinct_;
  if (items.size() < kLeastSplit || items.size() * items.size() < size_) return;
  std::vector<Item> upper(items.begin() + std::ssize(items) / 2, items.end());
  items.resize(items.size() / 2);
  items.shrink_to_fit();
  blocks_.insert(blocks_.begin() + static_cast<ptrdiff_t>(spot.block) + 1, std::move(upper));
}

void SortedRows::erase(Value value, size_t row) {
  const Spot spot = spotOf({value, row});
  if (!hasEqualNeighbour(spot)) --distinct_;
  --size_;
  std::vector<Item>& items = blocks_[spot.block];
  items.erase(items.begin() + static_cast<ptrdiff_t>(spot.index));
  if (items.empty()) blocks_.erase(blocks_.begin() + static_cast<ptrdiff_t>(spot.block));
}

Value SortedRows::operator[](size_t rank) const {
  auto block = blocks_.begin();
  for (; rank >= block->size(); ++block) rank -= block->size();
  return (*block)[rank].value;
}

void SortedRows::list(bool distinct, std::vector<Value>& values) const {
  values.clear();
  for (Spot spot{}; values.size() < (distinct ? distinct_ : size_);) {
    if (spot.index == blocks_[spot.block].size()) spot = {spot.block + 1, 0};
    const Value value = blocks_[spot.block][spot.index].value;
    if (distinct && distinct_ != size_ && !values.empty() && value == values.back()) {
      spot = seek([value](const Item& other) { return other.value <= value; });
    } else {
      values.push_back(value);
      ++spot.index;
    }
  }
}

}  // namespace mapfold
