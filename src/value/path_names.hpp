#pragma once

#include <string>
#include <string_view>

/// How a field's name is spelt in a path. The reader and the writer of paths share these rules.
namespace mapfold {

bool isBareNameCharacter(char c);
/// A word that stands for a value, such as `null`.
bool isLiteralWord(std::string_view word);

/// Adds a field to a dotted path as a functor's argument would write it: in backticks, if the name needs them.
void appendPathStep(std::string& path, std::string_view name);

}  // namespace mapfold
