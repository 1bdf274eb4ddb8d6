#include "input/known_names.hpp"

#include <algorithm>

namespace mapfold {

KnownName* KnownNames::learn(NameChoice& choice, std::string_view spelling, std::span<const Field> earlier) {
  // Names that are data, such as ids, or that come in any order, soon reach these limits.
  constexpr size_t kMostNames = 1024;
  constexpr size_t kMostChoices = 4;

  const std::string_view name = spelling.substr(1, spelling.rfind('"') - 1);
  if (names_.size() == kMostNames || spelling.size() > KnownName::kMostBytes ||
      name.find('\\') != std::string_view::npos || std::ranges::find(earlier, name, &Field::name) != earlier.end()) {
    choice.closed = true;
    return nullptr;
  }
  KnownName** last = &choice.first;
  size_t choices = 1;
  for (; *last != nullptr; last = &(*last)->other) ++choices;
  choice.closed = choices == kMostChoices;

  KnownName& known = names_.emplace_back(KnownName{.used = (uint64_t{1} << spelling.size()) - 1, .size = name.size()});
  std::ranges::copy(spelling, known.spelling.begin());
  return *last = &known;
}

}  // namespace mapfold
