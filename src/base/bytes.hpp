#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <string_view>

#include "mapfold/error.hpp"

namespace mapfold {

__extension__ using Int128 = __int128;
__extension__ using Uint128 = unsigned __int128;

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "keys, BSON and scanners read words as little-endian");

template <class T>
T loadBytes(const void* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

template <class T>
void storeBytes(void* to, T value) {
  std::memcpy(to, &value, sizeof value);
}

constexpr size_t roundUpTo8(size_t size) { return (size + 7) & ~size_t{7}; }

/// A growing byte string that, unlike std::string, hands out uninitialised room to write into.
class Buffer {
 public:
  /// Readable bytes past the end, for simdjson and word-wise loops.
  static constexpr size_t kPadding = 128;

  Buffer() = default;
  Buffer(Buffer&& other) noexcept { swap(other); }
  Buffer& operator=(Buffer&& other) noexcept {
    swap(other);
    return *this;
  }

  char* data() { return data_.get(); }
  const char* data() const { return data_.get(); }
  size_t size() const { return size_; }
  size_t capacity() const { return capacity_; }
  bool empty() const { return size_ == 0; }
  std::string_view view() const { return {data(), size_}; }
  void clear() { size_ = 0; }

  /// Room for `count` more bytes. Finish with `grow` or `endAt`.
  char* room(size_t count) {
    if (capacity_ - size_ <= count) reallocate(count);
    return data() + size_;
  }
  void grow(size_t count) { size_ += count; }
  void endAt(const char* end) { size_ = static_cast<size_t>(end - data()); }
  void truncate(size_t size) { size_ = size; }
  void dropFront(size_t count) {
    if (count != 0) std::memmove(data(), data() + count, size_ -= count);
  }

  void push(char byte) {
    *room(1) = byte;
    ++size_;
  }
  void append(std::string_view bytes) {
    if (bytes.empty()) return;
    std::memcpy(room(bytes.size()), bytes.data(), bytes.size());
    size_ += bytes.size();
  }
  template <class T>
  void appendRaw(T value) {
    storeBytes(room(sizeof value), value);
    size_ += sizeof value;
  }
  void appendBigEndian(uint64_t number) { appendRaw(__builtin_bswap64(number)); }
  void appendVarint(uint64_t number) {
    char* out = room(10);
    for (; number >= 0x80; number >>= 7) *out++ = static_cast<char>(number | 0x80);
    *out++ = static_cast<char>(number);
    endAt(out);
  }
  /// A varint length, then the bytes.
  void appendSized(std::string_view bytes) {
    appendVarint(bytes.size());
    append(bytes);
  }

  void swap(Buffer& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    std::swap(capacity_, other.capacity_);
  }

 private:
  struct Free {
    void operator()(char* bytes) const { std::free(bytes); }
  };

  void reallocate(size_t count);

  std::unique_ptr<char, Free> data_;
  size_t size_ = 0;
  size_t capacity_ = 0;
};

/// Reads what `Buffer` wrote. Reading past the end throws.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : rest_(bytes) {}

  bool atEnd() const { return rest_.empty(); }
  std::string_view rest() const { return rest_; }

  std::string_view take(size_t count) {
    if (count > rest_.size()) fail();
    const std::string_view taken(rest_.data(), count);
    rest_.remove_prefix(count);
    return taken;
  }
  template <class T>
  T raw() {
    return loadBytes<T>(take(sizeof(T)).data());
  }
  uint64_t bigEndian() { return __builtin_bswap64(raw<uint64_t>()); }
  uint64_t varint() {
    uint64_t number = 0;
    for (int shift = 0; shift < 64; shift += 7) {
      const auto byte = raw<uint8_t>();
      number |= uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80) return number;
    }
    fail();
  }
  std::string_view sized() { return take(varint()); }
  /// The bytes before the next NUL, which is consumed too.
  std::string_view untilNul() {
    const std::string_view taken = take(rest_.find('\0'));
    take(1);
    return taken;
  }

  [[noreturn]] static void fail() { throw Error("binary data is cut short or damaged"); }

 private:
  std::string_view rest_;
};

}  // namespace mapfold
