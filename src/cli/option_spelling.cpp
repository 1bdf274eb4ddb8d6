#include "cli/option_spelling.hpp"

#include <algorithm>
#include <array>

#include "base/option_names.hpp"
#include "base/text.hpp"

namespace mapfold {

namespace {

/// The flag that turns this member off.
constexpr std::string_view kReadOnly = "SessionOptions::readOnly";

/// Any other member has a flag of its own name.
constexpr auto kOtherFlags = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"Cache::bytes", "--cache-size"},
    {"Database::folder", "--db"},
    {"Out::mode", "--out-mode"},
    {"ReadOptions::format", "--input-format"},
    {"SessionOptions::databaseName", "--db-name"},
    {"Spark::output", "--spark-output"},
    {"Spark::program", "--executor-mapfold"},
    {"loadPlugin", "--load"},
    {kReadOnly, "--write"},
});

/// The last part of a name in C++, in small letters with `gap` between its words.
std::string lastPartOf(std::string_view name, char gap) {
  std::string words;
  for (const char c : name.substr(name.rfind(':') + 1)) {
    const bool isCapital = c >= 'A' && c <= 'Z';
    if (isCapital && !words.empty()) words += gap;
    words += isCapital ? static_cast<char>(c | 0x20) : c;
  }
  return words;
}

std::string asFlag(std::string_view member, std::optional<std::string_view> value) {
  const auto* other = std::ranges::find(kOtherFlags, member, &decltype(kOtherFlags)::value_type::first);
  std::string flag = other != kOtherFlags.end() ? std::string(other->second) : "--" + lastPartOf(member, '-');
  if (!value || member == kReadOnly) return flag;
  const bool isConstant = !textOfOption(*value) && value->find("::") != kNone;
  return concat(flag, ' ', isConstant ? lastPartOf(*value, '-') : std::string(*value));
}

std::string asKeyword(std::string_view member, std::optional<std::string_view> value) {
  std::string keyword = asFlag(member, std::nullopt).substr(2);
  std::ranges::replace(keyword, '-', '_');
  if (!value) return member == "Options::lenient" || member == "ReadOptions::skipBad" ? keyword + "=True" : keyword;
  if (const auto text = textOfOption(*value)) return concat(keyword, '=', pythonText(*text));
  return concat(keyword, '=', value->find("::") != kNone ? pythonText(lastPartOf(*value, '-')) : std::string(*value));
}

}  // namespace

void nameOptionsAsFlags() { spellOptionsWith(asFlag); }
void nameOptionsAsKeywords() { spellOptionsWith(asKeyword); }

}  // namespace mapfold
