#pragma once

#include "mapfold/database.hpp"
#include "store/collection_data.hpp"

namespace mapfold {

struct Collection::State : CollectionData {
  static const State& of(const Collection& collection) { return *collection.data_; }
  static Collection handle(CollectionData data) {
    Collection collection;
    collection.data_ = std::make_shared<const State>(State{std::move(data)});
    return collection;
  }
};

inline const CollectionData& dataOf(const Collection& collection) { return Collection::State::of(collection); }
inline Collection collectionOf(CollectionData data) { return Collection::State::handle(std::move(data)); }

}  // namespace mapfold
