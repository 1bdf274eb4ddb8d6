#pragma once

#include <charconv>
#include <optional>
#include <string_view>

namespace mapfold {

/// The number that all of the text spells, as `std::from_chars` reads it. None if it does not fit.
template <class Number>
std::optional<Number> parseAll(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

}  // namespace mapfold
