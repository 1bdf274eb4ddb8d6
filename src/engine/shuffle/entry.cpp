#include "engine/shuffle/entry.hpp"

#include <random>

#include "value/failure.hpp"

namespace mapfold {

KeyHash::KeyHash() {
  // Opening the device takes longer than a small shuffle does.
  thread_local std::mt19937_64 words(std::random_device{}());
  seed_ = words();
  otherSeed_ = words();
}

EntryKinds::EntryKinds(std::vector<Column> columns) : columns_(std::move(columns)) {
  for (const Column& column : columns_) {
    stateSizes_.push_back(column.type != nullptr ? roundUpTo8(column.type->size()) : 0);
    hasStates_ = hasStates_ || column.type != nullptr;
    relocatable_ = relocatable_ && (column.type == nullptr || column.type->relocatable());
  }
}

size_t EntryKinds::heapBytes(Entry& entry) const {
  const StateStorage* type = columns_[entry.key().column()].type;
  return type != nullptr ? type->heapBytes(entry.state()) : 0;
}

void EntryKinds::merge(Entry& entry, Entry& other) const {
  entry.marked |= other.marked;
  const Column& column = columns_[entry.key().column()];
  if (column.type != nullptr) {
    try {
      column.type->merge(entry.state(), other.state());
    } catch (...) {
      rethrowAt("", column.functor);
    }
    column.type->destroy(other.state());
  }
  other.dead = 1;
}

void EntryKinds::moveState(Entry& from, Entry& to) const {
  const size_t column = from.key().column();
  if (columns_[column].type == nullptr || columns_[column].type->relocatable()) return;
  construct(to, column);
  merge(to, from);
}

}  // namespace mapfold
