#pragma once

#include <algorithm>
#include <cstring>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "base/bytes.hpp"
#include "base/poison.hpp"

namespace mapfold {

/// Memory for the parts of values. All of it is freed at once, and then reused with no allocation.
class Arena {
 public:
  Arena() = default;
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;
  virtual ~Arena() = default;

  /// Aligned to 8 bytes.
  char* allocate(size_t size) {
    size = roundUpTo8(size);
    if (static_cast<size_t>(end_ - next_) < size) nextBlock(size);
    char* start = next_;
    next_ += size;
    unpoison({start, size});
    return start;
  }
  /// Uninitialised.
  template <class T>
  std::span<T> allocateArray(size_t count) {
    return {reinterpret_cast<T*>(allocate(count * sizeof(T))), count};
  }
  template <class T>
  std::span<T> copyArray(std::span<const T> items) {
    const std::span<T> copy = allocateArray<T>(items.size());
    std::copy(items.begin(), items.end(), copy.begin());
    return copy;
  }
  std::string_view copy(std::string_view bytes) { return {copyArray<char>(bytes).data(), bytes.size()}; }

  /// Frees all values, and keeps the newest block for the next ones.
  void reset() {
    if (retiredBytes_ != 0) releaseRetired();
    poison({start_, next_});
    next_ = start_;
  }
  size_t usedBytes() const { return retiredBytes_ + static_cast<size_t>(next_ - start_); }

 protected:
  /// At least `size` bytes.
  virtual std::span<char> newBlock(size_t size) {
    constexpr size_t kFirstBlock = 4 << 10;
    constexpr size_t kLargestBlock = 1 << 20;
    size = std::max(size, std::clamp(2 * static_cast<size_t>(end_ - start_), kFirstBlock, kLargestBlock));
    return {blocks_.emplace_back(std::make_unique_for_overwrite<char[]>(size)).get(), size};
  }
  /// Frees all blocks, for a subclass that has blocks of its own.
  void forgetBlocks() {
    blocks_.clear();
    start_ = next_ = end_ = nullptr;
    retiredBytes_ = 0;
  }

 private:
  [[gnu::noinline]] void nextBlock(size_t size) {
    const std::span<char> block = newBlock(size);
    retiredBytes_ += static_cast<size_t>(end_ - start_);
    start_ = next_ = block.data();
    end_ = start_ + block.size();
    poison(block);
  }
  [[gnu::noinline]] void releaseRetired() {
    blocks_.erase(blocks_.begin(), blocks_.end() - 1);
    retiredBytes_ = 0;
  }

  char* start_ = nullptr;
  char* next_ = nullptr;
  char* end_ = nullptr;
  size_t retiredBytes_ = 0;
  std::vector<std::unique_ptr<char[]>> blocks_;
};

}  // namespace mapfold
