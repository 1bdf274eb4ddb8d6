#pragma once

#include <cstdlib>

#include "value/number/numeral.hpp"
#include "value/packed.hpp"
#include "value/values.hpp"

namespace mapfold {

/// The state of a list reducer's entry: values of one key from one stretch of the input, packed in order. A few small
/// ones need no allocation.
class Segment {
 public:
  static constexpr bool relocatable = true;

  Segment() = default;
  Segment(const Segment& other) { merge(other); }
  Segment& operator=(const Segment&) = delete;
  ~Segment() { clear(); }

  uint64_t count() const { return count_; }
  std::string_view packed() const { return {isLarge_ ? large_.bytes : small_.data(), size_}; }
  void clear() {
    if (isLarge_) std::free(large_.bytes);
    size_ = 0;
    count_ = 0;
    isLarge_ = false;
  }

  /// Returns the growth of its heap memory. `scratch` is for a value of unknown size.
  [[gnu::always_inline]] size_t addValue(Value value, Buffer& scratch) {
    if (!isScalar(value.type()) || isPossibleVersion(value) || capacity() - size_ < kPackedScalarBytes)
      return addAny(value, scratch);
    size_ = static_cast<size_t>(packScalar(bytes() + size_, value) - bytes());
    ++count_;
    return 0;
  }

  void addPacked(std::string_view more, uint64_t count) {
    if (more.size() > capacity() - size_) reserve(size_ + more.size());
    size_ += more.copy(bytes() + size_, more.size());
    count_ += count;
  }

  void add(Value value) {
    Buffer scratch;
    addValue(value, scratch);
  }
  void merge(const Segment& other) { addPacked(other.packed(), other.count_); }
  Value finish() const { return count(); }
  OwnedValue save() const { return array({count(), packed()}); }
  void load(Value saved) { addPacked(saved[1].asString(), static_cast<uint64_t>(saved[0].asInt())); }
  size_t heapBytes() const { return isLarge_ ? large_.capacity + 16 : 0; }

 private:
  struct Large {
    char* bytes;
    size_t capacity;
  };

  [[gnu::noinline]] size_t addAny(Value value, Buffer& scratch) {
    const size_t before = heapBytes();
    scratch.clear();
    pack(scratch, value);
    // Many small values come, so the next ones are to take the quick way.
    if (count_ >= 8 && capacity() - size_ < kPackedScalarBytes) reserve(256);
    addPacked(scratch.view(), 1);
    return heapBytes() - before;
  }

  /// At least so many bytes, and enough more than it has for growth to be cheap.
  void reserve(size_t least) {
    const size_t larger = std::max(least, size_ + (size_ < 4096 ? size_ + 32 : size_ / 4));
    auto* moved = static_cast<char*>(std::realloc(isLarge_ ? large_.bytes : nullptr, larger));
    if (moved == nullptr) throw std::bad_alloc();
    if (!isLarge_) std::memcpy(moved, small_.data(), size_);
    large_ = {moved, larger};
    isLarge_ = true;
  }

  char* bytes() { return isLarge_ ? large_.bytes : small_.data(); }
  size_t capacity() const { return isLarge_ ? large_.capacity : small_.size(); }

  union {
    std::array<char, 32> small_{};
    Large large_;
  };
  size_t size_ = 0;
  uint64_t count_ : 63 = 0;
  bool isLarge_ : 1 = false;
};

}  // namespace mapfold
