#pragma once

#include "base/arena.hpp"
#include "base/bytes.hpp"
#include "base/digits.hpp"
#include "mapfold/value.hpp"

/// Keys as bytes whose order is BSON order. Equal values have equal bytes, and no key is the start of another, so keys
/// can be followed by more bytes, and inverted for descending order.
namespace mapfold {

/// Returns false if `readKey` will give an equal value of another spelling: 1 for 1.0, 2.5 for the decimal 2.50.
/// A missing value is encoded as null.
bool appendKey(Buffer& out, Value value);

/// Turns the bytes from `start` on, which are one key, into their descending form.
void invertKey(Buffer& out, size_t start);

/// The value may point into the reader's bytes. Damaged bytes throw.
Value readKey(ByteReader& in, Arena& arena);

/// Not zero if some byte is a 0 or a 1, which a key escapes. The first such byte has its high bit set.
inline uint64_t bytesToEscape(uint64_t word) { return (word - 2 * kEveryByte) & ~word & 0x80 * kEveryByte; }

/// The quick case of `appendKey`: text of up to 64 bytes that needs no escape. False, with nothing appended, for all
/// else.
inline bool appendPlainTextKey(Buffer& out, Value value) {
  const size_t size = value.size();
  if (!value.isString() || size - 1 >= 64) return false;
  const char* from = value.bytes().data();
  char* to = out.room(80);
  uint64_t toEscape = 0;
  const auto copyWord = [&](size_t at) {
    const auto word = loadBytes<uint64_t>(from + at);
    toEscape |= bytesToEscape(word);
    storeBytes(to + 1 + at, word);
  };
  if (size >= 8) {
    for (size_t at = 0; at + 8 < size; at += 8) copyWord(at);
    copyWord(size - 8);
  } else {
    const auto byte = [from](size_t at) { return uint64_t{static_cast<uint8_t>(from[at])} << 8 * at; };
    const uint64_t word = size >= 4 ? loadBytes<uint32_t>(from) | uint64_t{loadBytes<uint32_t>(from + size - 4)}
                                                                      << 8 * (size - 4)
                                    : byte(0) | byte(size / 2) | byte(size - 1);
    toEscape = bytesToEscape(word) & ((uint64_t{1} << 8 * size) - 1);
    storeBytes(to + 1, word);
  }
  if (toEscape != 0) return false;
  to[0] = static_cast<char>(static_cast<int>(Type::String) + 1);
  to[size + 1] = '\0';
  out.grow(size + 2);
  return true;
}

}  // namespace mapfold
