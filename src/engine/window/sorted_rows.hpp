#pragma once

#include <vector>

#include "mapfold/value.hpp"

namespace mapfold {

/// The values of a window's rows in BSON order, as rows come and go. Ties such as 1 and 1.0 go by spelling, as in a
/// group. They lie in blocks of about the square root of their number, so that a change moves few and a rank is found
/// in few steps.
class SortedRows {
 public:
  /// With the room that blocks have to grow, and a `list`.
  static constexpr size_t kBytesPerRow = 56;

  void clear();
  void insert(Value value, size_t row);
  /// Keeps only the first of each set of equal values. None may be erased after it.
  void insertDistinct(Value value, size_t row);
  /// It must have been inserted.
  void erase(Value value, size_t row);

  size_t size() const { return size_; }
  size_t distinctCount() const { return distinct_; }
  Value operator[](size_t rank) const;
  /// Sets `values` to all, or to the first of each set of equal ones.
  void list(bool distinct, std::vector<Value>& values) const;

 private:
  struct Item {
    Value value;
    size_t row;
  };
  struct Spot {
    size_t block;
    size_t index;
  };

  /// The first item for which it is false, or the end of the last block.
  template <class IsBefore>
  Spot seek(const IsBefore& isBefore) const;
  Spot spotOf(Item item) const;
  bool hasEqualNeighbour(Spot spot) const;
  void insertAt(Spot spot, Item item);

  /// None is empty.
  std::vector<std::vector<Item>> blocks_;
  size_t size_ = 0;
  size_t distinct_ = 0;
};

}  // namespace mapfold
