#pragma once

#include <cstdint>
#include <memory>

#include "mapfold/value.hpp"

namespace mapfold {

/// Adds numbers exactly and rounds once, so the total does not depend on their order. It is an `Accumulator`, and a
/// building block for others.
class Sum {
 public:
  Sum() = default;
  Sum(const Sum& other) : head_(other.head_), tail_(other.tail_ != nullptr ? other.copyTail() : nullptr) {}
  Sum(Sum&& other) noexcept : head_(other.head_), tail_(std::exchange(other.tail_, nullptr)) {}
  Sum& operator=(Sum other) noexcept {
    head_ = other.head_;
    std::swap(tail_, other.tail_);
    return *this;
  }
  ~Sum() {
    if (tail_ != nullptr) deleteTail();
  }

  /// Skips null and missing values. Any other value that is no number throws.
  void add(Value number) {
    int64_t total = 0;
    if (number.isInteger() && !__builtin_add_overflow(head_.low, number.bits(), &total) && head_.exponent == 0) {
      head_.low = total;
    } else {
      addAny(number);
    }
  }
  void addSquareOf(Value number);
  void merge(const Sum& other);

  /// An integer if all terms were, a decimal if any was, otherwise a double.
  OwnedValue finish() const;
  OwnedValue dividedBy(uint64_t count) const;
  /// Of `count` numbers with this sum and that sum of squares.
  OwnedValue standardDeviation(const Sum& squares, uint64_t count) const;

  OwnedValue save() const;
  void load(Value saved);
  size_t heapBytes() const { return tail_ != nullptr ? tailBytes() : 0; }
  static OwnedValue resume(Value stored, Value fresh);

 private:
  /// (high * 2^64 + low) * 2^exponent: room for most sums, with no allocation.
  struct Head {
    int64_t low = 0;
    int64_t high : 48 = 0;
    int64_t exponent : 15 = 0;
    uint64_t sawDouble : 1 = 0;
  };
  /// What the head cannot hold: more bits, decimals, infinities.
  struct Tail;
  struct Exact;

  void addAny(Value number);
  Tail& tail();
  Tail* copyTail() const;
  void deleteTail();
  size_t tailBytes() const;

  Head head_;
  Tail* tail_ = nullptr;
};

}  // namespace mapfold
