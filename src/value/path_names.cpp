#include "value/path_names.hpp"

#include <algorithm>
#include <array>
#include <cstdint>

#include "base/text.hpp"

namespace mapfold {

bool isBareNameCharacter(char c) {
  return isAsciiLetter(c) || isDigit(c) || c == '_' || c == '$' || c == '@' || static_cast<uint8_t>(c) >= 0x80;
}

bool isLiteralWord(std::string_view word) {
  static constexpr std::array<std::string_view, 8> kWords = {"true",     "false",     "null",   "NaN",
                                                             "Infinity", "undefined", "MinKey", "MaxKey"};
  return std::ranges::find(kWords, word) != kWords.end();
}

void appendPathStep(std::string& path, std::string_view name) {
  const bool first = path.empty();
  if (!first) path += '.';
  const bool readsAsValue = first && !name.empty() && (isDigit(name[0]) || name == "this" || isLiteralWord(name));
  if (!name.empty() && !readsAsValue && std::ranges::all_of(name, isBareNameCharacter)) {
    path += name;
    return;
  }
  path += '`';
  for (const char c : name) path.append(c == '`' ? 2 : 1, c);
  path += '`';
}

}  // namespace mapfold
