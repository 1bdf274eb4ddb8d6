#pragma once

#include "engine/exec/value_list.hpp"
#include "input/source.hpp"

namespace mapfold {

/// Documents on their way into arrays. Past its budget it goes on in temporary files.
class Gathering final : public Values::Backing {
 public:
  Gathering(const Runtime& runtime, size_t budget) : list_(runtime, budget) {}

  void clear() {
    list_.clear();
    count_ = 0;
  }
  Arena& arena() { return list_.arena(); }
  /// Its parts must last until `clear`.
  void add(Value document) {
    list_.add(document);
    ++count_;
  }
  size_t size() const { return count_; }
  size_t bytes() { return arena().usedBytes() + count_ * sizeof(Value); }
  /// They stay where they are until the next `add`.
  std::span<const Value> values() const { return list_.values().asArray().elements(); }
  const Values::Backing* backing() const { return list_.values().fitsInMemory() ? nullptr : this; }
  void dropPages() const override { list_.dropPages(); }

 private:
  ValueList list_;
  size_t count_ = 0;
};

}  // namespace mapfold
