#pragma once

#include <array>
#include <bit>
#include <cstring>
#include <string_view>

#include "base/digits.hpp"
#include "base/text.hpp"
#include "base/vectors.hpp"
#include "input/json/token_index.hpp"
#include "mapfold/value.hpp"

/// Quick tests of the usual spellings of values in an indexed text. One that says no leaves the answer open.
/// `length` is the distance from `start` to the next token.
namespace mapfold {

[[gnu::always_inline]] inline bool spells(const char* start, std::string_view word) {
  return std::memcmp(start, word.data(), word.size()) == 0;
}

/// Up to as many digits as `Words::fewDigits` tests.
template <class Words = PortableWords>
[[gnu::always_inline]] inline bool isPlainInteger(const char* start, uint32_t length) {
  const auto digits = static_cast<uint32_t>(std::countr_one(Words::fewDigits(start)));
  // Only a lone digit may be 0. As a sum, that takes no branch on the data.
  return digits == length && *start + int{length < 2} > '0';
}

[[gnu::always_inline]] inline bool isPlainWord(const char* start, uint32_t length) {
  const auto word = loadBytes<uint32_t>(start);
  const auto is = [word](const char* text) { return int{word == loadBytes<uint32_t>(text)}; };
  return static_cast<bool>((int{length == 4} & (is("true") | is("null"))) |
                           (int{length == 5} & is("fals") & int{start[4] == 'e'}));
}

/// The size of a number of under 32 bytes with no exponent, which is never out of range. Zero if there is none.
template <class Words = PortableWords>
[[gnu::always_inline]] inline uint32_t plainNumberSize(const char* start) {
  const uint32_t sign = *start == '-' ? 1 : 0;
  const uint64_t others = ~uint64_t{Words::digits(start) | sign};
  const auto point = static_cast<uint32_t>(std::countr_zero(others));
  const auto end = static_cast<uint32_t>(std::countr_zero(others & (others - (start[point] == '.' ? 1 : 0))));
  return start[sign] + int{point == sign + 1} > '0' && point > sign && end != point + 1 && end < 32 ? end : 0;
}

template <class Words = PortableWords>
[[gnu::always_inline]] inline bool isPlainNumber(const char* start, uint32_t length) {
  const uint32_t size = plainNumberSize<Words>(start);
  return size != 0 && (size == length || isJsonSpace(start[size]));
}

/// A string, a word or a plain number.
template <class Words>
[[gnu::always_inline]] inline bool isPlainScalar(const char* start, uint32_t length, bool likelyInteger) {
  return (likelyInteger && isPlainInteger<Words>(start, length)) ||
         (*start > '9' ? isPlainWord(start, length) : *start == '"' || isPlainNumber<Words>(start, length));
}

/// Up to 16 digits.
template <class Words = PortableWords>
[[gnu::always_inline]] inline bool readPlainInteger(const char* start, uint32_t length, Value& value) {
  if (!isPlainInteger<Words>(start, length)) return false;
  const auto count = static_cast<int>(length);
  const auto word = loadBytes<uint64_t>(start);
  if (count <= 8) {
    value = static_cast<int32_t>(digitsValue(word, count));
  } else if (count <= 16) {
    value = static_cast<int64_t>(digitsValue(word, 8) * kPowersOfTen[count - 8] +
                                 digitsValue(loadBytes<uint64_t>(start + 8), count - 8));
  }
  return count <= 16;
}

/// What stands between the quotes of the string at `token`.
[[gnu::always_inline]] inline std::string_view rawString(const char* text, Token token) {
  // Only white space stands between the closing quote and the next token.
  const char* close = text + token[1] - 1;
  while (*close != '"') [[unlikely]]-- close;
  return {text + token[0] + 1, close};
}

template <class Words>
[[gnu::always_inline]] inline bool mayHaveEscape(std::string_view raw) {
  static constexpr auto kBackslashes = [] {
    std::array<char, 32> all{};
    all.fill('\\');
    return all;
  }();
  const auto plainBytes = [&](size_t at) MAPFOLD_INLINE {
    return uint64_t{Words::differing(raw.data() + at, kBackslashes.data())};
  };
  return raw.size() > static_cast<size_t>(std::countr_one(plainBytes(0) | plainBytes(32) << 32));
}

/// For the object at `token`: its first name starts with a dollar sign, as that of each Extended JSON wrapper does.
[[gnu::always_inline]] inline bool mayOpenWrapper(const char* text, Token token) {
  const char* name = text + token[1];
  return spells(name, "\"$") || spells(name, "\"\\u0024");
}

/// Names with different bits differ.
inline uint64_t bitOfName(std::string_view name) {
  return uint64_t{1} << ((name.empty() ? 0 : name.size() * 9 + static_cast<uint8_t>(name.back())) & 63);
}

}  // namespace mapfold
