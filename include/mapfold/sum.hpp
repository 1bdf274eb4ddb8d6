#pragma once

#include <cstdint>
#include <memory>

#include "mapfold/value.hpp"

namespace mapfold {

/// Adds numbers exactly and rounds once, so the total does not depend on their order. It is an `Accumulator`, and a
/// building block for others.
class Sum {
 public:
  static constexpr bool relocatable = true;

  Sum() = default;
  Sum(const Sum& other) : head_(other.head_) {
    if (head_.inTail != 0) copyTail();
  }
  Sum(Sum&& other) noexcept : head_(std::exchange(other.head_, {})) {}
  Sum& operator=(Sum other) noexcept {
    std::swap(head_, other.head_);
    return *this;
  }
  ~Sum() {
    if (head_.inTail != 0) deleteTail();
  }

  /// Skips null and missing values. Any other value that is no number throws.
  void add(Value number) {
    if (!number.isInteger() || !addWhole(number.bits())) addAny(number, false);
  }
  void addSquareOf(Value number) {
    if (number.type() != Type::Int32 || !addWhole(number.bits() * number.bits())) addAny(number, true);
  }
  void merge(const Sum& other);

  /// An integer if all terms were, a decimal if any was, otherwise a double.
  OwnedValue finish() const;
  OwnedValue dividedBy(uint64_t count) const;
  /// Of `count` numbers with this sum and that sum of squares, as a population or as a sample of one.
  OwnedValue standardDeviation(const Sum& squares, uint64_t count, bool ofSample = false) const;

  OwnedValue save() const;
  void load(Value saved);
  size_t heapBytes() const { return head_.inTail != 0 ? tailBytes() : 0; }
  static OwnedValue resume(Value stored, Value fresh);

 private:
  /// (high * 2^64 + low) * 2^exponent: room for most sums, with no allocation.
  struct Head {
    int64_t low = 0;
    int64_t high : 47 = 0;
    int64_t exponent : 15 = 0;
    /// `low` is the address of a `Tail`, which has the true head. So most sums take 16 bytes.
    uint64_t inTail : 1 = 0;
    uint64_t sawDouble : 1 = 0;
  };
  /// What the head cannot hold: more bits, decimals, infinities.
  struct Tail;
  struct Exact;

  bool addWhole(int64_t number) {
    int64_t total = 0;
    if (head_.exponent != 0 || head_.inTail != 0 || __builtin_add_overflow(head_.low, number, &total)) return false;
    head_.low = total;
    return true;
  }
  void addAny(Value number, bool squared);
  void copyTail();
  void deleteTail();
  size_t tailBytes() const;

  Head head_;
};

}  // namespace mapfold
