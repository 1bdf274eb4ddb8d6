#pragma once

#include <cstdlib>
#include <utility>

#include "value/number/numeral.hpp"
#include "value/packed.hpp"
#include "value/values.hpp"

namespace mapfold {

/// The state of a list reducer's entry: the values of one key that one worker met in a stretch of its chunks, packed in
/// order. A few small ones need no allocation.
///
/// Other workers had the chunks in between. So where order counts, the values of each chunk but the stretch's first
/// follow a mark: `kMark`, and a `Chunk`.
class Segment {
 public:
  /// How many pieces after the stretch's first.
  using Chunk = uint16_t;
  static constexpr Chunk kNoChunk = UINT16_MAX;
  /// No packed value starts with it.
  static constexpr char kMark = 31;
  static constexpr bool relocatable = true;

  Segment() = default;
  Segment(const Segment& other) { merge(other); }
  Segment& operator=(const Segment&) = delete;
  ~Segment() { clear(); }

  std::string_view packed() const {
    return isLarge() ? std::string_view(large().start, large().end) : std::string_view(bytes_.data(), smallSize_);
  }
  void clear() {
    if (isLarge()) std::free(large().start);
    smallSize_ = 0;
  }

  /// That of the last value.
  Chunk chunk() const { return chunk_; }
  void setChunk(Chunk chunk) { chunk_ = chunk; }

  /// False if it takes more than a few instructions, and then nothing is added.
  [[gnu::always_inline]] bool addQuickly(Value value) {
    if (!isLarge() || !isScalar(value.type()) || isPossibleVersion(value)) return false;
    const Large heap = large();
    if (static_cast<size_t>(heap.limit - heap.end) < kPackedScalarBytes) return false;
    setEnd(packScalar(heap.end, value));
    return true;
  }

  /// Makes it longer by so many bytes, which the caller then writes.
  [[gnu::always_inline]] char* extend(size_t more) {
    if (!isLarge() && more <= bytes_.size() - smallSize_)
      return bytes_.data() + std::exchange(smallSize_, static_cast<uint8_t>(smallSize_ + more));
    if (!isLarge() || more > static_cast<size_t>(large().limit - large().end)) reserve(more);
    char* const start = large().end;
    setEnd(start + more);
    return start;
  }
  void addPacked(std::string_view more) { std::ranges::copy(more, extend(more.size())); }

  void add(Value value) {
    Buffer scratch;
    pack(scratch, value);
    addPacked(scratch.view());
  }
  void merge(const Segment& other) { addPacked(other.packed()); }
  Value finish() const { return packed(); }
  OwnedValue save() const { return packed(); }
  void load(Value saved) { addPacked(saved.asString()); }
  size_t heapBytes() const { return isLarge() ? static_cast<size_t>(large().limit - large().start) + 16 : 0; }

 private:
  /// What `bytes_` starts with, once the values have outgrown it.
  struct Large {
    char* end;
    char* limit;
    char* start;
  };
  static constexpr uint8_t kLarge = UINT8_MAX;

  bool isLarge() const { return smallSize_ == kLarge; }
  Large large() const { return loadBytes<Large>(bytes_.data()); }
  void setEnd(char* end) { storeBytes(bytes_.data(), end); }

  /// For at least so many more bytes, and for enough that growth is cheap.
  [[gnu::noinline]] void reserve(size_t more) {
    const size_t size = packed().size();
    const size_t capacity = size + std::max(more, size < 4096 ? size + 48 : size / 4);
    auto* start = static_cast<char*>(std::realloc(isLarge() ? large().start : nullptr, capacity));
    if (start == nullptr) throw std::bad_alloc();
    if (!isLarge()) std::memcpy(start, bytes_.data(), size);
    storeBytes(bytes_.data(), Large{start + size, start + capacity, start});
    smallSize_ = kLarge;
  }

  alignas(Large) std::array<char, 29> bytes_{};
  uint8_t smallSize_ = 0;
  Chunk chunk_ = kNoChunk;
};

}  // namespace mapfold
