#include "base/bytes.hpp"

#include <cstddef>
#include <new>

namespace mapfold {

void Buffer::reallocate(size_t count) {
  // malloc puts a large block 16 bytes into a page. On Zen 3, the kernel copies a file to there five times slower.
  constexpr size_t kCacheLine = 64;
  constexpr size_t kLarge = 4096;
  const size_t capacity = std::max(size_ + count + 64, capacity_ + capacity_ / 2);
  void* larger = nullptr;
  if (::posix_memalign(&larger, capacity < kLarge ? alignof(std::max_align_t) : kCacheLine, capacity + kPadding) != 0) {
    throw std::bad_alloc();
  }
  if (size_ != 0) std::memcpy(larger, data(), size_);
  data_.reset(static_cast<char*>(larger));
  capacity_ = capacity;
}

}  // namespace mapfold
