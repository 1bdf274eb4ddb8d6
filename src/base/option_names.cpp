#include "base/option_names.hpp"

#include <algorithm>
#include <array>
#include <atomic>

#include "base/text.hpp"

namespace mapfold {
namespace {

struct Member {
  std::string_view flag;
  std::string_view name;
  /// What stands before the value, if that names a constant or a function.
  std::string_view valuePrefix{};
  bool takesText = true;
};

constexpr auto kMembers = std::to_array<Member>({
    {"--by", "Top::by"},
    {"--cache", "Options::cache"},
    {"--cache-size", "Cache::bytes", "", false},
    {"--columns", "ReadOptions::columns"},
    {"--combine", "Options::combine"},
    {"--db", "Database::folder"},
    {"--db-name", "SessionOptions::databaseName"},
    {"--decimal", "ReadOptions::decimal"},
    {"--delimiter", "ReadOptions::delimiter"},
    {"--encoding", "ReadOptions::encoding"},
    {"--every", "Follow::every", "", false},
    {"--executor-mapfold", "Spark::program"},
    {"--follow", "Options::follow"},
    {"--having", "Options::having"},
    {"--header", "ReadOptions::header", "", false},
    {"--input-format", "ReadOptions::format", "InputFormat::"},
    {"--lenient", "Options::lenient"},
    {"--limit", "Options::limit", "", false},
    {"--load", "loadPlugin"},
    {"--map", "map"},
    {"--master", "Spark::master"},
    {"--memory", "Execution::memory", "", false},
    {"--on", "JoinOptions::on"},
    {"--order", "Options::order"},
    {"--out", "Options::out"},
    {"--out-mode", "Out::mode", "Out::Mode::"},
    {"--output", "StreamJob::output"},
    {"--part", "TaskPlace::part", "", false},
    {"--per", "Options::per"},
    {"--query", "Options::query"},
    {"--records", "ReadOptions::records"},
    {"--reduce", "reduce"},
    {"--root", "SessionOptions::root"},
    {"--sample", "Options::sample", "", false},
    {"--scope", "Options::scope"},
    {"--select", "Options::select"},
    {"--skip-bad", "ReadOptions::skipBad"},
    {"--sort", "Options::sort"},
    {"--spark-output", "Spark::output"},
    {"--temp-dir", "Execution::tempDir"},
    {"--then", "Options::then"},
    {"--threads", "Execution::threads", "", false},
    {"--timezone", "Options::timezone"},
    {"--top", "Options::top", "", false},
    {"--types", "ReadOptions::types"},
    {"--write", "SessionOptions::readOnly = false"},
});

enum class Naming { Members, Flags, Keywords };
std::atomic<Naming> naming = Naming::Members;

char capital(char c) { return c >= 'a' && c <= 'z' ? static_cast<char>(c ^ 0x20) : c; }

/// A flag with no entry above has a member of the same name: `--max-time` is `maxTime`.
std::string camelCase(std::string_view flag) {
  std::string name;
  for (const std::string_view word : split(flag, '-')) {
    if (!word.empty()) name += concat(name.empty() ? word[0] : capital(word[0]), word.substr(1));
  }
  return name;
}

}  // namespace

std::string option(std::string_view flag) {
  if (naming == Naming::Flags) return std::string(flag);
  if (naming == Naming::Keywords) {
    std::string keyword(flag.substr(2));
    std::ranges::replace(keyword, '-', '_');
    return keyword;
  }
  const auto* member = std::ranges::find(kMembers, flag, &Member::flag);
  return member != kMembers.end() ? std::string(member->name) : camelCase(flag);
}

std::string option(std::string_view flag, std::string_view value) {
  if (naming == Naming::Flags) return concat(flag, ' ', value);
  const auto* member = std::ranges::find(kMembers, flag, &Member::flag);
  const bool isKeyword = naming == Naming::Keywords;
  if (!isKeyword && member != kMembers.end() && !member->valuePrefix.empty()) {
    return concat(member->name, " = ", member->valuePrefix, capital(value[0]), value.substr(1));
  }
  if (member != kMembers.end() && !member->takesText) return concat(option(flag), isKeyword ? "=" : " = ", value);
  if (value.size() > 1 && value.starts_with('\'') && value.ends_with('\'')) value = value.substr(1, value.size() - 2);
  if (isKeyword) return concat(option(flag), '=', pythonText(value));
  return concat(option(flag), value.find('"') == std::string_view::npos ? concat(" = \"", value, '"')
                                                                        : concat(" = R\"(", value, ")\""));
}

std::string pythonText(std::string_view text) {
  const char quote = text.find('"') == kNone ? '"' : '\'';
  std::string literal(1, quote);
  for (const char c : text) literal.append(c == quote || c == '\\' ? 1 : 0, '\\').push_back(c);
  return literal + quote;
}

void nameOptionsAsFlags() { naming = Naming::Flags; }
void nameOptionsAsKeywords() { naming = Naming::Keywords; }

}  // namespace mapfold
