#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace mapfold {

/// What a search in text gives if it finds nothing.
constexpr size_t kNone = std::string_view::npos;

/// The parts as one string.
template <class... Parts>
std::string concat(const Parts&... parts) {
  std::string text;
  const auto append = [&text]<class Part>(const Part& part) {
    if constexpr (std::is_arithmetic_v<Part> && !std::is_same_v<Part, char>) {
      text += std::to_string(part);
    } else {
      text += part;
    }
  };
  (append(parts), ...);
  return text;
}

constexpr bool isDigit(char c) { return c >= '0' && c <= '9'; }
constexpr bool isAsciiLetter(char c) { return (c | 0x20) >= 'a' && (c | 0x20) <= 'z'; }
constexpr bool isJsonSpace(char c) { return c == ' ' || c == '\n' || c == '\t' || c == '\r'; }
constexpr bool isLineEnd(char c) { return c == '\n' || c == '\r'; }
constexpr bool isUtf8Continuation(char c) { return (static_cast<unsigned char>(c) & 0xc0) == 0x80; }

inline constexpr std::string_view kUtf8Mark = "\xef\xbb\xbf";
constexpr std::string_view withoutUtf8Mark(std::string_view text) {
  return text.substr(text.starts_with(kUtf8Mark) ? kUtf8Mark.size() : 0);
}

bool isUtf8(std::string_view text);
inline bool isAscii(std::string_view text) {
  unsigned char all = 0;
  for (const char c : text) all |= static_cast<unsigned char>(c);
  return all < 0x80;
}
/// Changes only ASCII letters.
std::string inLowerCase(std::string text);

std::vector<std::string_view> split(std::string_view text, char separator);
std::string joined(std::span<const std::string> parts, std::string_view separator);

/// The index that a path step such as "0" or "12" names. None for "00", "-1" and other names.
std::optional<size_t> arrayIndex(std::string_view step);

/// Safe for a terminal: control characters, direction overrides and bytes that are not UTF-8 become escapes.
std::string printable(std::string_view text);
/// The start of a text, with "..." where it was cut.
std::string shortened(std::string_view text, size_t bytes = 60);
/// "1.2 MB"
std::string sizeText(double bytes);

/// The known name that `name` is most likely a misspelling of.
std::optional<std::string> nearestName(std::string_view name, std::span<const std::string> known);
/// "; did you mean NAME?", or nothing.
std::string didYouMean(std::string_view name, std::span<const std::string> known);

/// `list` has spaces between its names.
bool isListed(std::string_view name, std::string_view list);
/// As `didYouMean`, for such a list.
std::string suggestion(std::string_view name, std::string_view list);

std::string toHex(std::string_view bytes);
std::optional<std::string> fromHex(std::string_view hex);
std::string toBase64(std::string_view bytes);
std::optional<std::string> fromBase64(std::string_view base64);

}  // namespace mapfold
