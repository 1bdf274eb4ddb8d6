#pragma once

#include <bit>

#include "base/bytes.hpp"
#include "mapfold/value.hpp"
#include "value/key.hpp"

namespace mapfold {

/// The bytes that `appendKey` gives for the commonest keys, built in registers and padded with zeros. Hashing them
/// from memory that was just written piece by piece would stall the processor.
struct ShortKey {
  uint64_t first = 0;
  uint64_t second = 0;
  size_t size = 0;

  /// False unless the value is a text of 1 to 14 bytes that needs no escape, or an int.
  [[gnu::always_inline]] bool encode(Value value) {
    if (value.isString()) [[likely]]
      return encodeText(value.bytes());
    if (value.type() != Type::Int32) return false;
    const auto bits = std::bit_cast<uint64_t>(static_cast<double>(value.bits()));
    fill(Type::Int32, __builtin_bswap64(value.bits() < 0 ? ~bits : bits | uint64_t{1} << 63), 0, 8);
    return true;
  }

 private:
  void fill(Type type, uint64_t low, uint64_t high, size_t bytes) {
    first = (static_cast<uint64_t>(type) + 1) | low << 8;
    second = low >> 56 | high << 8;
    size = bytes + 2;
  }

  [[gnu::always_inline]] bool encodeText(std::string_view text) {
    const char* from = text.data();
    const size_t bytes = text.size();
    if (bytes - 1 < 3) {
      const auto byte = [from](size_t at) { return uint64_t{static_cast<uint8_t>(from[at])}; };
      const uint64_t spread = byte(0) | byte(bytes / 2) << 8 | byte(bytes - 1) << 16;
      fill(Type::String, spread & 0xffffff >> 8 * (3 - bytes), 0, bytes);
      return static_cast<uint32_t>(bytesToEscape(spread) << 8) == 0;
    }
    if (bytes - 4 < 4) {
      const uint64_t head = loadBytes<uint32_t>(from);
      const uint64_t tail = loadBytes<uint32_t>(from + bytes - 4);
      fill(Type::String, head | tail << 8 * (bytes - 4), 0, bytes);
      return bytesToEscape(head | tail << 32) == 0;
    }
    if (bytes - 8 >= 7) return false;
    const auto head = loadBytes<uint64_t>(from);
    const auto tail = loadBytes<uint64_t>(from + bytes - 8);
    fill(Type::String, head, tail >> 8 >> 8 * (15 - bytes), bytes);
    return (bytesToEscape(head) | bytesToEscape(tail)) == 0;
  }
};

}  // namespace mapfold
