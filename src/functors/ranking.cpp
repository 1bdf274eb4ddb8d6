#include "functors/ranking.hpp"

#include <algorithm>
#include <bit>

#include "base/text.hpp"
#include "query/eval/path_demand.hpp"
#include "value/spelt.hpp"

namespace mapfold {

bool Ranking::beats(Value by, Position position, const Item& other) const {
  const int order = compare(by, other.by);
  return order != 0 ? (order > 0) == (sign_ > 0) : position < other.position;
}

void Ranking::offer(std::vector<Item>& list, Value value, Value by, Position position) {
  const auto better = [this](const Item& left, const Item& right) { return beats(left.by, left.position, right); };
  if (list.size() == count_) {
    if (!beats(by, position, list.front())) return;
    std::ranges::pop_heap(list, better);
    contentBytes_ -= list.back().value.heapBytes() + list.back().by.heapBytes();
    list.pop_back();
  }
  list.push_back({value, by, position});
  contentBytes_ += list.back().value.heapBytes() + list.back().by.heapBytes();
  std::ranges::push_heap(list, better);
}

void Ranking::add(Value pair, const Origin& origin) {
  if (!pair.isArray() || pair.size() != 2) throw Error(concat("expected [VALUE, BY], found ", describe(pair)));
  const Value by = pair[1];
  if (by.isNull()) return;
  types_ |= typeBit(by.type());
  offer(best_, pair[0], by, origin.position);
  if (!by.isString() || (speltTypes_ & typeBit(Type::Missing)) != 0) return;
  const OwnedValue spelt = speltBy(by);
  speltTypes_ |= typeBit(spelt.type());
  if (spelt.exists()) offer(bestAsSpelt_, by, spelt, origin.position);
}

void Ranking::merge(const Ranking& other) {
  types_ |= other.types_;
  speltTypes_ |= other.speltTypes_;
  for (const Item& item : other.best_) offer(best_, item.value, item.by, item.position);
  for (const Item& item : other.bestAsSpelt_) offer(bestAsSpelt_, item.value, item.by, item.position);
}

std::vector<const Ranking::Item*> Ranking::inOrder(const std::vector<Item>& list) const {
  std::vector<const Item*> items(list.size());
  std::ranges::transform(list, items.begin(), [](const Item& item) { return &item; });
  std::ranges::sort(items,
                    [this](const Item* left, const Item* right) { return beats(left->by, left->position, *right); });
  return items;
}

OwnedValue Ranking::finish() const {
  if (std::popcount(types_) > 1) {
    const auto name = [](int rank) {
      return rank == typeRank(Type::Int32) ? "number" : typeName(static_cast<Type>(rank));
    };
    throw Error(concat("it ranks by values of one type, but this key has ", name(std::countr_zero(types_)), " and ",
                       name(31 - std::countl_zero(types_)), ": convert them, as with try(number(...)) or text(...)"));
  }
  const std::vector<const Item*> items = inOrder(best_);
  if (speltTypes_ == typeBit(Type::Int32) || speltTypes_ == typeBit(Type::Date)) {
    const std::vector<const Item*> asSpelt = inOrder(bestAsSpelt_);
    for (size_t i = 0; i < items.size(); ++i) {
      if (speltBy(items[i]->by) == asSpelt[i]->by) continue;
      throw Error(concat("it would rank ", items[i]->by.toString(), " before ", asSpelt[i]->value.toString(),
                         ", as these are ", explainSpelt(items[i]->by)));
    }
  }
  if (!givesArray_) return items.empty() ? nullptr : OwnedValue::borrowing(items[0]->value);
  std::vector<Value> values(items.size());
  std::ranges::transform(items, values.begin(), [](const Item* item) { return view(item->value); });
  return values;
}

OwnedValue Ranking::save() const {
  std::vector<Value> saved = {types_, speltTypes_, best_.size()};
  for (const std::vector<Item>* list : {&best_, &bestAsSpelt_}) {
    for (const Item& item : *list) {
      saved.insert(saved.end(), {item.value, item.by, static_cast<int64_t>(item.position.piece), item.position.emit});
    }
  }
  return saved;
}

void Ranking::load(Value saved) {
  types_ = static_cast<uint32_t>(saved[0].asInt());
  speltTypes_ = static_cast<uint32_t>(saved[1].asInt());
  const size_t endOfBest = 3 + 4 * static_cast<size_t>(saved[2].asInt());
  for (size_t at = 3; at < saved.size(); at += 4) {
    offer(at < endOfBest ? best_ : bestAsSpelt_, saved[at], saved[at + 1],
          {static_cast<uint64_t>(saved[at + 2].asInt()), static_cast<uint64_t>(saved[at + 3].asInt())});
  }
}

}  // namespace mapfold
