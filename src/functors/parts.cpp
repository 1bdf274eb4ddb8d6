#include "functors/parts.hpp"

#include "mapfold/selector.hpp"

namespace mapfold {

void Map::hold(detail::Make<Mapper> make) { changeParts(*this).make = std::move(make); }

Map Map::emitting(Selector keyAndValue) {
  if (keyAndValue.size() - 1 >= 2) throw Error::usage("a map emits a key and at most one value");
  Map map;
  changeParts(map).emitted = std::make_shared<const Selector>(std::move(keyAndValue));
  return map;
}

Map reads(std::initializer_list<std::string> paths, Map map) {
  map.paths = paths;
  changeParts(map).checksPaths = true;
  return map;
}

void Reduce::hold(std::shared_ptr<const StateType> accumulator) {
  changeParts(*this).accumulator = std::move(accumulator);
}

void Reduce::hold(detail::Make<ListReducer> make, ListOptions options, bool emits) {
  changeParts(*this).list = ListReduce{std::move(options), std::move(make), emits};
}

Reduce Reduce::fields(std::vector<Member> members) {
  Reduce reduce;
  State& parts = changeParts(reduce);
  parts.byFields = true;
  parts.members = std::move(members);
  return reduce;
}

Reduce Reduce::of(Selector values) const {
  Reduce reduce = *this;
  if (values.size() == 0) return reduce;
  if (partsOf(*this).countsEmits) return reducers::countValues().of(std::move(values));
  State& parts = changeParts(reduce);
  for (Member& member : parts.members) member.reduce = member.reduce.of(values);
  if (parts.members.empty() && parts.arguments == nullptr)
    parts.arguments = std::make_shared<const Selector>(std::move(values));
  return reduce;
}

Reduce Reduce::pivoted(Selector name) const {
  if (name.size() != 1 || partsOf(*this).pivot != nullptr)
    throw Error::usage("a pivot takes one name, and cannot stand inside another");
  Reduce reduce = *this;
  changeParts(reduce).pivot = std::make_shared<const Selector>(std::move(name));
  return reduce;
}

void Finalize::hold(detail::Make<Finalizer> make) { changeParts(*this).make = std::move(make); }

}  // namespace mapfold
