#include "base/text.hpp"

#include <simdjson.h>
#include <unicode/utf8.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "base/digits.hpp"
#include "base/parse_all.hpp"

namespace mapfold {
namespace {

constexpr std::string_view kBase64Digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

char lowerAscii(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c + 'a' - 'A') : c; }

/// Edits between two names, where a swap of neighbours is one and letter case is free.
size_t editDistance(std::string_view a, std::string_view b) {
  std::vector<size_t> older(b.size() + 1);
  std::vector<size_t> above(b.size() + 1);
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (size_t i = 1; i <= a.size(); ++i) {
    older.swap(above);
    above.swap(row);
    row[0] = i;
    for (size_t j = 1; j <= b.size(); ++j) {
      const size_t change = lowerAscii(a[i - 1]) == lowerAscii(b[j - 1]) ? 0 : 1;
      row[j] = std::min({above[j] + 1, row[j - 1] + 1, above[j - 1] + change});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) row[j] = std::min(row[j], older[j - 2] + 1);
    }
  }
  return row.back();
}

bool movesTheCursor(UChar32 c) {
  return c < 0x20 || (c >= 0x7f && c <= 0x9f) || (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
}

}  // namespace

bool isUtf8(std::string_view text) { return text.empty() || simdjson::validate_utf8(text.data(), text.size()); }

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (size_t end = 0; (end = text.find(separator)) != std::string_view::npos; text.remove_prefix(end + 1)) {
    parts.push_back(text.substr(0, end));
  }
  parts.push_back(text);
  return parts;
}

std::string joined(std::span<const std::string> parts, std::string_view separator) {
  std::string text;
  for (const std::string& part : parts) {
    if (&part != parts.data()) text += separator;
    text += part;
  }
  return text;
}

std::optional<size_t> arrayIndex(std::string_view step) {
  return step.size() > 1 && step[0] == '0' ? std::nullopt : parseAll<size_t>(step);
}

std::string printable(std::string_view text) {
  std::string safe;
  const auto* bytes = reinterpret_cast<const uint8_t*>(text.data());
  for (size_t at = 0; at < text.size();) {
    const size_t start = at;
    UChar32 c = 0;
    U8_NEXT(bytes, at, text.size(), c);
    if (c < 0) {
      for (size_t i = start; i < at; ++i) safe += "\\x" + toHex(text.substr(i, 1));
    } else if (c == '\n' || c == '\r' || c == '\t') {
      safe += c == '\n' ? "\\n" : c == '\r' ? "\\r" : "\\t";
    } else if (movesTheCursor(c)) {
      safe += "\\u" + toHex(std::string{static_cast<char>(c >> 8), static_cast<char>(c)});
    } else {
      safe += text.substr(start, at - start);
    }
  }
  return safe;
}

std::string shortened(std::string_view text, size_t bytes) {
  if (text.size() <= bytes) return std::string(text);
  while (bytes > 0 && isUtf8Continuation(text[bytes])) --bytes;
  return concat(text.substr(0, bytes), "...");
}

std::string sizeText(double bytes) {
  static constexpr std::array<std::string_view, 5> kUnits = {" B", " kB", " MB", " GB", " TB"};
  size_t unit = 0;
  for (; bytes >= 999.5 && unit + 1 < kUnits.size(); ++unit) bytes /= 1000;
  const int64_t tenths = std::lround(bytes * 10);
  return unit != 0 && tenths < 100 ? concat(tenths / 10, '.', tenths % 10, kUnits[unit])
                                   : concat(std::lround(bytes), kUnits[unit]);
}

std::optional<std::string> nearestName(std::string_view name, std::span<const std::string> known) {
  std::optional<std::string> nearest;
  size_t least = name.size() / 3 + 1 + (name.size() == 2 ? 1 : 0);
  for (const std::string& candidate : known) {
    if (std::max(name.size(), candidate.size()) - std::min(name.size(), candidate.size()) >= least) continue;
    if (const size_t distance = editDistance(name, candidate); distance < least) {
      least = distance;
      nearest = candidate;
    }
  }
  return nearest;
}

std::string didYouMean(std::string_view name, std::span<const std::string> known) {
  const auto nearest = nearestName(name, known);
  return nearest ? concat("; did you mean ", *nearest, "?") : "";
}

bool isListed(std::string_view name, std::string_view list) {
  for (size_t start = 0; start < list.size();) {
    const size_t end = std::min(list.find(' ', start), list.size());
    if (list.substr(start, end - start) == name) return true;
    start = end + 1;
  }
  return false;
}

std::string suggestion(std::string_view name, std::string_view list) {
  const std::vector<std::string_view> names = split(list, ' ');
  return didYouMean(name, std::vector<std::string>(names.begin(), names.end()));
}

std::string inLowerCase(std::string text) {
  std::ranges::transform(text, text.begin(), lowerAscii);
  return text;
}

std::string toHex(std::string_view bytes) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string hex(2 * bytes.size(), '0');
  char* to = hex.data();
  for (const char c : bytes) {
    *to++ = kDigits[static_cast<uint8_t>(c) >> 4];
    *to++ = kDigits[static_cast<uint8_t>(c) & 15];
  }
  return hex;
}

std::optional<std::string> fromHex(std::string_view hex) {
  std::string bytes(hex.size() / 2, '\0');
  return decodeHex(hex, bytes.data()) ? std::optional(std::move(bytes)) : std::nullopt;
}

std::string toBase64(std::string_view bytes) {
  std::string text;
  for (size_t at = 0; at < bytes.size(); at += 3) {
    const size_t count = std::min<size_t>(3, bytes.size() - at);
    uint32_t group = 0;
    for (size_t i = 0; i < count; ++i) group |= uint32_t{static_cast<uint8_t>(bytes[at + i])} << (16 - 8 * i);
    for (size_t i = 0; i < 4; ++i) text += i <= count ? kBase64Digits[group >> (18 - 6 * i) & 63] : '=';
  }
  return text;
}

std::optional<std::string> fromBase64(std::string_view base64) {
  for (int i = 0; i < 2 && base64.ends_with('='); ++i) base64.remove_suffix(1);
  if (base64.size() % 4 == 1) return std::nullopt;
  std::string bytes;
  uint32_t pending = 0;
  int bits = 0;
  for (const char c : base64) {
    const size_t digit = kBase64Digits.find(c);
    if (digit == std::string_view::npos) return std::nullopt;
    pending = pending << 6 | static_cast<uint32_t>(digit);
    bits += 6;
    if (bits >= 8) bytes += static_cast<char>(pending >> (bits -= 8));
  }
  return bytes;
}

}  // namespace mapfold
