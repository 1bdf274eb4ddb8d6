#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "base/arena.hpp"
#include "mapfold/value.hpp"

/// Work on UTF-8 text that calls and `$expr`'s operators share. A result larger than a document may be throws.
namespace mapfold {

size_t countCodePoints(std::string_view text);
/// Where the code point that is `count` after the one at `from` starts, or the end of the text.
size_t skipCodePoints(std::string_view text, size_t from, int64_t count);

/// The parts must be texts.
std::string_view joinTexts(std::span<const Value> parts, std::string_view separator, Arena& arena);
/// As an array. Throws for an empty separator.
Value splitText(std::string_view text, std::string_view separator, Arena& arena);
std::string_view replaceText(std::string_view text, std::string_view wanted, std::string_view with, bool all,
                             Arena& arena);

inline constexpr std::string_view kSpaces = [] {
  using namespace std::string_view_literals;
  return "\0 \t\n\v\f\r\u00a0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a"sv;
}();
/// Without any of the characters of `unwanted` at the start, or at the end.
std::string_view trimStart(std::string_view text, std::string_view unwanted);
std::string_view trimEnd(std::string_view text, std::string_view unwanted);

}  // namespace mapfold
