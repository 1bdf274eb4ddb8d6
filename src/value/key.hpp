#pragma once

#include <bit>
#include <string>
#include <vector>

#include "base/arena.hpp"
#include "base/bytes.hpp"
#include "base/digits.hpp"
#include "base/words.hpp"
#include "mapfold/value.hpp"
#include "value/values.hpp"

namespace mapfold {

// Keys as bytes whose order is BSON order. Equal values have equal bytes, and no key is the start of another, so keys
// can be followed by more bytes, and inverted for descending order.

namespace key_detail {

/// The first byte of a key.
constexpr char tagOf(Type type) { return static_cast<char>(typeRank(type == Type::Missing ? Type::Null : type) + 1); }

/// Not zero if some byte is a 0 or a 1, which a key escapes. The first such byte has its high bit set.
inline uint64_t bytesToEscape(uint64_t word) { return (word - 2 * kEveryByte) & ~word & 0x80 * kEveryByte; }

/// Writes text and its end. False, with rubbish written, if some byte is a 0 or a 1 and needs an escape.
[[gnu::always_inline]] inline bool writePlainText(char* to, std::string_view text) {
  to[text.size()] = '\0';
  return !copyTesting(to, text, [](uint64_t word) { return bytesToEscape(word); });
}

/// A double that is not NaN or -0 as a word in its order.
inline uint64_t orderedBits(double number) {
  const auto bits = std::bit_cast<int64_t>(number);
  return static_cast<uint64_t>(bits ^ (bits >> 63 | INT64_MIN));
}

/// What follows an int's tag, as it lies in memory. A zero then ends the key.
inline uint64_t contentOfInt(Value value) { return __builtin_bswap64(orderedBits(static_cast<double>(value.bits()))); }

inline constexpr size_t kQuickText = 64;
/// What `writeQuickly` may write, but for `between`.
inline constexpr size_t kQuickBytes = kQuickText + 2;

/// Writes the tag, `between` and the content of the commonest values, and returns their end. Null for all others.
[[gnu::always_inline]] inline char* writeQuickly(char* to, std::string_view between, Value value) {
  for (size_t at = 0; at < between.size(); at += 8) storeBytes(to + 1 + at, loadBytes<uint64_t>(between.data() + at));
  char* const content = to + 1 + between.size();
  if (value.isString()) {
    *to = tagOf(Type::String);
    const std::string_view text = value.bytes();
    return text.size() <= kQuickText && writePlainText(content, text) ? content + text.size() + 1 : nullptr;
  }
  if (value.type() != Type::Int32) return nullptr;
  *to = tagOf(Type::Int32);
  storeBytes(content, contentOfInt(value));
  content[8] = 0;
  return content + 9;
}

/// The same for any value.
bool append(Buffer& out, std::string_view between, Value value);

inline bool mayHoldDate(Value value) { return value.type() == Type::Date || value.isArray() || value.isObject(); }
void appendWithNanos(Buffer& out, Value value);

}  // namespace key_detail

/// Returns false if `readKey` will give an equal value of another spelling: 1 for 1.0, 2.5 for the decimal 2.50.
/// A missing value is encoded as null.
[[gnu::always_inline]] inline bool appendKey(Buffer& out, Value value) {
  const char* end = key_detail::writeQuickly(out.room(key_detail::kQuickBytes), {}, value);
  if (end == nullptr) return key_detail::append(out, {}, value);
  out.endAt(end);
  return true;
}

/// Encodes objects that all have the same names, from their values alone.
class ObjectKey {
 public:
  explicit ObjectKey(std::vector<std::string> names);

  const std::vector<std::string>& names() const { return names_; }

  /// As `appendKey`. `valueAt(i)` gives the value of field i.
  template <class ValueAt>
  [[gnu::always_inline]] bool append(Buffer& out, const ValueAt& valueAt) const {
    char* to = out.room(quickBytes_);
    *to++ = key_detail::tagOf(Type::Object);
    for (size_t i = 0; i < encoded_.size() && to != nullptr; ++i)
      to = key_detail::writeQuickly(to, encoded_[i].view(), valueAt(i));
    if (to != nullptr) {
      *to++ = 0;
      out.endAt(to);
      return true;
    }
    bool plain = true;
    out.push(key_detail::tagOf(Type::Object));
    for (size_t i = 0; i < names_.size(); ++i) plain = key_detail::append(out, encoded_[i].view(), valueAt(i)) && plain;
    out.push(0);
    return plain;
  }

 private:
  std::vector<std::string> names_;
  std::vector<Buffer> encoded_;
  size_t quickBytes_ = 2;
};

/// Turns the bytes from `start` on, which are one key, into their descending form.
void invertKey(Buffer& out, size_t start);

/// One part of a sort's key, in which dates keep their nanoseconds.
inline void appendSortKey(Buffer& out, Value value, bool descending) {
  const size_t start = out.size();
  if (key_detail::mayHoldDate(value)) {
    key_detail::appendWithNanos(out, value);
  } else {
    // With no mark of `asPossibleVersion`, which a key refuses.
    appendKey(out, value.type() == Type::Double ? Value::fromBits(value.type(), value.bits()) : value);
  }
  if (descending) invertKey(out, start);
}

/// The value may point into the reader's bytes. Damaged bytes throw.
Value readKey(ByteReader& in, Arena& arena);
/// The same for an ascending part of a sort's key.
Value readSortKey(ByteReader& in, Arena& arena);

}  // namespace mapfold
