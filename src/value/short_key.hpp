#pragma once

#include "base/simd.hpp"
#include "value/key.hpp"

namespace mapfold {

/// The bytes that `appendKey` gives for the commonest keys, as two words that end in zeros. They are made in registers,
/// with no branch on the length of a text.
struct ShortKey {
  static constexpr size_t kBytes = 16;

  /// False unless the value is a text of 1 to 14 bytes that needs no escape, or an int.
  [[gnu::always_inline]] bool encode(Value value) {
    if (value.isString()) return encodeText(value.bytes());
    if (value.type() != Type::Int32) return false;
    const uint64_t content = key_detail::contentOfInt(value);
    first = static_cast<uint64_t>(key_detail::tagOf(Type::Int32)) | content << 8;
    second = content >> 56;
    size = 10;
    return true;
  }

  uint64_t first = 0;
  uint64_t second = 0;
  size_t size = 0;

 private:
  using Words [[gnu::vector_size(kBytes)]] = uint64_t;
  using Lane = Block::Lane;
  static_assert(sizeof(Lane) == kBytes);

  /// Reads past the text, but never past its page, and the caller masks what is not the text's.
  __attribute__((no_sanitize("address", "thread"))) static Lane laneAt(const char* text) {
    using Loose [[gnu::vector_size(kBytes), gnu::may_alias, gnu::aligned(1)]] = uint8_t;
    return *reinterpret_cast<const Loose*>(text);
  }

  [[gnu::always_inline]] bool encodeText(std::string_view text) {
    constexpr uintptr_t kPage = 4096;
    alignas(kBytes) static constexpr auto kMasks = [] {
      std::array<std::array<uint8_t, kBytes>, kBytes - 1> masks{};
      for (size_t bytes = 1; bytes < masks.size(); ++bytes) std::fill_n(&masks[bytes][1], bytes, UINT8_MAX);
      return masks;
    }();
    if (text.size() - 1 >= kBytes - 2 || reinterpret_cast<uintptr_t>(text.data()) % kPage > kPage - kBytes)
      return false;
    const auto mask = loadBytes<Lane>(&kMasks[text.size()]);
    const Lane moved = __builtin_shufflevector(Lane{}, laneAt(text.data()), 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25,
                                               26, 27, 28, 29, 30);
    const auto words = std::bit_cast<Words>((moved & mask) | Lane{key_detail::tagOf(Type::String)});
    first = words[0];
    second = words[1];
    size = text.size() + 2;
    return Block::maskOf((moved | ~mask) < 2) == 0;
  }
};

}  // namespace mapfold
