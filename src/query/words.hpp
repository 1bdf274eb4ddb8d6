#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/arena.hpp"

namespace mapfold {

/// Unicode's lower and upper case, the same in every locale.
std::string_view toLower(std::string_view text, Arena& arena);
std::string_view toUpper(std::string_view text, Arena& arena);

/// Appends the words of a text, in lower case. A word is a run of Unicode letters, marks, digits and `_`, with inner
/// apostrophes. The words point into the arena.
void splitWords(std::string_view text, Arena& arena, std::vector<std::string_view>& words);

}  // namespace mapfold
