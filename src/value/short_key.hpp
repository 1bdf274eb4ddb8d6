#pragma once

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
    fill(Type::Int32, __builtin_bswap64(key_detail::orderedBits(static_cast<double>(value.bits()))), 0, 8);
    return true;
  }

  uint64_t first = 0;
  uint64_t second = 0;
  size_t size = 0;

 private:
  using Words = std::array<uint64_t, 2>;

  /// Reads past the text, but never past its page, and the caller masks what is not the text's.
  __attribute__((no_sanitize("address", "thread"))) static Words wordsAt(const char* text) {
    using Word [[gnu::may_alias, gnu::aligned(1)]] = uint64_t;
    return {reinterpret_cast<const Word*>(text)[0], reinterpret_cast<const Word*>(text)[1]};
  }

  void fill(Type type, uint64_t low, uint64_t high, size_t bytes) {
    first = static_cast<uint64_t>(key_detail::tagOf(type)) | low << 8;
    second = low >> 56 | high << 8;
    size = bytes + 2;
  }

  [[gnu::always_inline]] bool encodeText(std::string_view text) {
    constexpr uintptr_t kPage = 4096;
    static constexpr auto kMasks = [] {
      std::array<Words, kBytes - 1> masks{};
      for (size_t bytes = 1; bytes < masks.size(); ++bytes) {
        masks[bytes] = masks[bytes - 1];
        masks[bytes][(bytes - 1) / 8] |= uint64_t{0xff} << (bytes - 1) % 8 * 8;
      }
      return masks;
    }();
    if (text.size() - 1 >= kBytes - 2 || reinterpret_cast<uintptr_t>(text.data()) % kPage > kPage - kBytes)
      return false;
    const Words words = wordsAt(text.data());
    const Words& mask = kMasks[text.size()];
    fill(Type::String, words[0] & mask[0], words[1] & mask[1], text.size());
    return ((key_detail::bytesToEscape(words[0]) & mask[0]) | (key_detail::bytesToEscape(words[1]) & mask[1])) == 0;
  }
};

}  // namespace mapfold
