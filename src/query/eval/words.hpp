#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/arena.hpp"

namespace mapfold {

/// Unicode's lower and upper case, the same in every locale.
std::string_view toLower(std::string_view text, Arena& arena);
std::string_view toUpper(std::string_view text, Arena& arena);

/// Appends the words of a text, in lower case and NFC. A word is a run of Unicode letters, digits and `_`, with their
/// marks and inner apostrophes, which become `'`. A run in a script without spaces is split at ICU's word boundaries.
/// The words point into the arena.
void splitWords(std::string_view text, Arena& arena, std::vector<std::string_view>& words);

}  // namespace mapfold
