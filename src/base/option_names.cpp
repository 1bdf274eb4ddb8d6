#include "base/option_names.hpp"

#include <algorithm>
#include <atomic>

#include "base/text.hpp"

namespace mapfold {

namespace {

std::string asMember(std::string_view member, std::optional<std::string_view> value) {
  if (!value) return std::string(member);
  const auto text = textOfOption(*value);
  if (!text) return concat(member, " = ", *value);
  return text->find('"') == kNone ? concat(member, " = \"", *text, '"') : concat(member, " = R\"(", *text, ")\"");
}

std::atomic<OptionSpelling> optionSpelling = asMember;

}  // namespace

std::string option(std::string_view member) { return optionSpelling.load()(member, std::nullopt); }
std::string option(std::string_view member, std::string_view value) { return optionSpelling.load()(member, value); }
void spellOptionsWith(OptionSpelling spelling) { optionSpelling = spelling; }

std::optional<std::string_view> textOfOption(std::string_view value) {
  if (value.size() > 1 && value.starts_with('\'') && value.ends_with('\'')) return value.substr(1, value.size() - 2);
  const bool isConstant = value.starts_with("InputFormat::") || value.starts_with("Out::Mode::") || value == "false";
  const bool isNumber = value == "N" || (!value.empty() && std::ranges::all_of(value, isDigit));
  return isConstant || isNumber ? std::nullopt : std::optional(value);
}

std::string pythonText(std::string_view text) {
  const char quote = text.find('"') == kNone ? '"' : '\'';
  std::string literal(1, quote);
  for (const char c : text) literal.append(c == quote || c == '\\' ? 1 : 0, '\\').push_back(c);
  return literal + quote;
}

}  // namespace mapfold
