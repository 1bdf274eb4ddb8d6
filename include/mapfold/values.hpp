#pragma once

#include <iterator>
#include <span>

#include "mapfold/value.hpp"

namespace mapfold {

/// All values of one key. They stay valid until the reducer returns, and can be read any number of times.
/// When they outgrow memory they lie in a temporary file, and iterating drops the pages already read.
class Values {
 public:
  /// The file behind values that outgrew memory.
  class Backing {
   public:
    virtual void dropPages() const = 0;

   protected:
    ~Backing() = default;
  };

  class Iterator {
   public:
    using iterator_category = std::forward_iterator_tag;
    using value_type = Value;
    using difference_type = ptrdiff_t;
    using pointer = const Value*;
    using reference = const Value&;

    Iterator() = default;
    Iterator(const Value* at, const Values* owner) : at_(at), owner_(owner), untilDrop_(owner->dropEvery_) {}
    reference operator*() const { return *at_; }
    pointer operator->() const { return at_; }
    Iterator& operator++() {
      if (--untilDrop_ == 0) {
        owner_->backing_->dropPages();
        untilDrop_ = owner_->dropEvery_;
      }
      ++at_;
      return *this;
    }
    Iterator operator++(int) {
      Iterator before = *this;
      ++*this;
      return before;
    }
    bool operator==(const Iterator& other) const { return at_ == other.at_; }

   private:
    const Value* at_ = nullptr;
    const Values* owner_ = nullptr;
    size_t untilDrop_ = 0;
  };

  explicit Values(std::span<const Value> values) : values_(values) {}
  Values(std::span<const Value> values, const Backing& backing, size_t dropEvery)
      : values_(values), backing_(&backing), dropEvery_(dropEvery) {}

  size_t size() const { return values_.size(); }
  bool empty() const { return values_.empty(); }
  Iterator begin() const { return {values_.data(), this}; }
  Iterator end() const { return {values_.data() + values_.size(), this}; }
  Value operator[](size_t index) const { return index < size() ? values_[index] : Value(); }
  Value asArray() const { return Value::arrayOf(values_); }
  /// False when a copy of all values would break the memory limit.
  bool fitsInMemory() const { return backing_ == nullptr; }

 private:
  std::span<const Value> values_;
  const Backing* backing_ = nullptr;
  size_t dropEvery_ = SIZE_MAX;
};

}  // namespace mapfold
