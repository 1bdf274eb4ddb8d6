#include "functors/ranking.hpp"

#include <algorithm>
#include <bit>

#include "base/codes.hpp"
#include "base/option_names.hpp"
#include "base/text.hpp"
#include "query/eval/path_demand.hpp"
#include "query/eval/spelt_advice.hpp"
#include "value/strictness.hpp"

namespace mapfold {

namespace {

template <class Item>
bool ranksBefore(int sign, Value by, Position position, const Item& other) {
  const int order = compare(by, other.by);
  return order != 0 ? (order > 0) == (sign > 0) : position < other.position;
}

}  // namespace

Ranking Ranking::ofSortKeys(int sign, size_t count, bool descending) {
  Ranking ranking(sign, count, true);
  ranking.language_ = Policy::Mongo;
  ranking.descending_ = descending;
  return ranking;
}

void Ranking::offer(List& list, Value value, Value by, Position position) {
  const int sign = signOf(list);
  const auto better = [sign](const Item& left, const Item& right) {
    return ranksBefore(sign, left.by, left.position, right);
  };
  if (list.size() == count_) {
    if (!ranksBefore(sign, by, position, list.front())) return;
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
  if (const Value text = textOf(by); text.isString()) offerAsSpelt(text, origin.position);
  offer(best_, pair[0], by, origin.position);
}

void Ranking::offerAsSpelt(Value text, Position position) {
  if (!maySpell(text.bytes())) return tally_.addWord(text.bytes());
  if (!Strictness::current().on) return;
  if (!bestAsSpelt_.empty() && bestAsSpelt_[0].size() == count_) {
    const std::string_view worst = bestAsSpelt_[0].front().value.bytes();
    const bool loses = signOf(bestAsSpelt_[0]) > 0 ? text.bytes() < worst : text.bytes() > worst;
    if (loses && haveSortableLayout(worst, text.bytes())) return void(++tally_.lead);
  }
  const Spelt spelt(text);
  if (!spelt.exists()) return tally_.addWord(text.bytes());
  tally_.add(spelt);
  const size_t readings = spelt.hasOneReading() ? 1 : Spelt::kReadings;
  bestAsSpelt_.resize(std::max(bestAsSpelt_.size(), readings));
  for (size_t reading = 0; reading < readings; ++reading) {
    if (spelt[reading].exists()) offer(bestAsSpelt_[reading], text, spelt[reading], position);
  }
}

void Ranking::merge(const Ranking& other) {
  types_ |= other.types_;
  tally_.merge(other.tally_);
  for (const Item& item : other.best_) offer(best_, item.value, item.by, item.position);
  bestAsSpelt_.resize(std::max(bestAsSpelt_.size(), other.bestAsSpelt_.size()));
  for (size_t reading = 0; reading < other.bestAsSpelt_.size(); ++reading) {
    for (const Item& item : other.bestAsSpelt_[reading])
      offer(bestAsSpelt_[reading], item.value, item.by, item.position);
  }
}

std::vector<const Ranking::Item*> Ranking::inOrder(const List& list) const {
  std::vector<const Item*> items(list.size());
  std::ranges::transform(list, items.begin(), [](const Item& item) { return &item; });
  std::ranges::sort(items, [sign = signOf(list)](const Item* left, const Item* right) {
    return ranksBefore(sign, left->by, left->position, *right);
  });
  return items;
}

void Ranking::checkSpelt(const std::vector<const Item*>& items) const {
  for (size_t reading = 0; reading < bestAsSpelt_.size() && Strictness::current().on; ++reading) {
    if ((tally_.readings() >> reading & 1) == 0) continue;
    const std::vector<const Item*> asSpelt = inOrder(bestAsSpelt_[reading]);
    auto right = asSpelt.begin();
    for (const Item* item : items) {
      const Value text = textOf(item->by);
      const Spelt spelt(text.isString() ? text : Value());
      if (!spelt[reading].exists() || (reading != 0 && spelt.hasOneReading()) || right == asSpelt.end()) continue;
      const Item& expected = **right++;
      if (spelt[reading] == expected.by || spelt.isNumber() != expected.by.isNumber()) continue;
      throw typeError(
          printable(concat("it would rank ", text.toString(), " before ", expected.value.toString(), ", as these are ",
                           explainSpelt(text, language_), ". ", option("Options::lenient"), " compares them as text")));
    }
  }
}

OwnedValue Ranking::finish() const {
  if (std::popcount(types_) > 1) {
    const auto name = [](int rank) {
      return rank == typeRank(Type::Int32) ? "number" : typeName(static_cast<Type>(rank));
    };
    throw typeError(concat("it ranks by values of one type, but this key has ", name(std::countr_zero(types_)), " and ",
                           name(31 - std::countl_zero(types_)),
                           ": convert them, as with try(number(...)) or text(...)"));
  }
  const std::vector<const Item*> items = inOrder(best_);
  checkSpelt(items);
  if (!givesArray_) return items.empty() ? nullptr : OwnedValue::borrowing(items[0]->value);
  std::vector<Value> values(items.size());
  std::ranges::transform(items, values.begin(), [](const Item* item) { return view(item->value); });
  return values;
}

OwnedValue Ranking::save() const {
  std::vector<Value> saved = {types_, tally_.lead, tally_.fits};
  for (size_t list = 0; list <= bestAsSpelt_.size(); ++list) {
    for (const Item& item : list == 0 ? best_ : bestAsSpelt_[list - 1]) {
      saved.insert(saved.end(),
                   {list, item.value, item.by, static_cast<int64_t>(item.position.piece), item.position.emit});
    }
  }
  return saved;
}

void Ranking::load(Value saved) {
  types_ = static_cast<uint32_t>(saved[0].asInt());
  tally_ = {saved[1].asInt(), static_cast<Spelt::Readings>(saved[2].asInt())};
  for (size_t at = 3; at < saved.size(); at += 5) {
    const size_t list = std::min(static_cast<size_t>(saved[at].asInt()), Spelt::kReadings);
    bestAsSpelt_.resize(std::max(bestAsSpelt_.size(), list));
    offer(list == 0 ? best_ : bestAsSpelt_[list - 1], saved[at + 1], saved[at + 2],
          {static_cast<uint64_t>(saved[at + 3].asInt()), static_cast<uint64_t>(saved[at + 4].asInt())});
  }
}

}  // namespace mapfold
