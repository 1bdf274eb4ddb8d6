#pragma once

#include <cstdlib>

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
  std::string_view packed() const { return {isSmall() ? small_.data() : large_.bytes, size_}; }
  void clear() {
    if (!isSmall()) std::free(large_.bytes);
    size_ = count_ = 0;
  }

  /// Returns the growth of its heap memory. `scratch` is for a value of unknown size.
  [[gnu::always_inline]] size_t addValue(Value value, Buffer& scratch) {
    if (!isScalar(value.type()) || isSmall() || large_.capacity - size_ < kPackedScalarBytes)
      return addAny(value, scratch);
    size_ = static_cast<size_t>(packScalar(large_.bytes + size_, value) - large_.bytes);
    ++count_;
    return 0;
  }

  void addPacked(std::string_view bytes, uint64_t count) {
    const size_t size = size_ + bytes.size();
    if (size > (isSmall() ? small_.size() : large_.capacity)) {
      const size_t capacity = std::max(size, size_ + (size_ < 4096 ? size_ + 32 : size_ / 4));
      auto* larger = static_cast<char*>(std::realloc(isSmall() ? nullptr : large_.bytes, capacity));
      if (larger == nullptr) throw std::bad_alloc();
      if (isSmall()) std::memcpy(larger, small_.data(), size_);
      large_ = {larger, capacity};
    }
    bytes.copy((size > small_.size() ? large_.bytes : small_.data()) + size_, bytes.size());
    size_ = size;
    count_ += count;
  }

  void add(Value value) {
    Buffer scratch;
    addValue(value, scratch);
  }
  void merge(const Segment& other) { addPacked(other.packed(), other.count_); }
  Value finish() const { return count_; }
  OwnedValue save() const { return array({count_, packed()}); }
  void load(Value saved) { addPacked(saved[1].asString(), static_cast<uint64_t>(saved[0].asInt())); }
  size_t heapBytes() const { return isSmall() ? 0 : large_.capacity + 16; }

 private:
  struct Large {
    char* bytes;
    size_t capacity;
  };

  [[gnu::noinline]] size_t addAny(Value value, Buffer& scratch) {
    const size_t before = heapBytes();
    scratch.clear();
    pack(scratch, value);
    addPacked(scratch.view(), 1);
    return heapBytes() - before;
  }

  bool isSmall() const { return size_ <= sizeof small_; }

  union {
    std::array<char, 32> small_{};
    Large large_;
  };
  size_t size_ = 0;
  uint64_t count_ = 0;
};

}  // namespace mapfold
