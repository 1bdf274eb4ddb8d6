#include "cli/help.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "cli/console.hpp"
#include "cli/session.hpp"
#include "mapfold/version.hpp"

namespace mapfold::cli {
namespace {

constexpr std::string_view kSummary = "MongoDB-style mapReduce over JSON and CSV files";

struct Section {
  std::string_view heading;
  /// With a space after each.
  std::string_view names;
  std::vector<Option> options{};
};

/// A command's options under their headings. The first has all that no other names.
std::vector<Section> sectionsOf(const Command& command) {
  std::vector<Section> sections = {
      {"Main options", ""},
      {"Choosing and ordering", "--sample --having --order --by --per "},
      {"Functors and expressions", "--finalize --combine --scope --load --timezone --seed --lenient "},
      {"Output", "--out --out-mode --full-response --verbatim --explain --quiet "},
      {"Input", "--records --left-records --right-records --input-format --encoding --skip-bad "},
      {"CSV input", "--delimiter --types --decimal --header --columns "},
      {"Running again", "--cache --cache-size --follow --every "},
      {"Resources", "--threads --memory --temp-dir "},
      {"Spark", "--engine --master --spark-conf --spark-output --executor-mapfold "}};
  for (const Option& option : command.options) {
    const auto named = std::ranges::find_if(
        sections, [&](const Section& each) { return each.names.find(option.name + ' ') != std::string_view::npos; });
    (named != sections.end() ? *named : sections.front()).options.push_back(option);
  }
  std::erase_if(sections, [](const Section& each) { return each.options.empty(); });
  return sections;
}

/// Two columns, the right one wrapped to 100.
std::string row(const std::string& left, const std::string& right, size_t indent) {
  constexpr size_t kWidth = 100;
  std::string text = "  " + left;
  text.resize(std::max(text.size() + 1, indent - 1), ' ');
  size_t lineStart = 0;
  for (const std::string_view word : split(right, ' ')) {
    if (text.size() - lineStart + 1 + word.size() > kWidth) {
      lineStart = text.size() + 1;
      text += concat('\n', std::string(indent - 1, ' '));
    }
    text += concat(' ', word);
  }
  return text + '\n';
}

std::string spelling(const Option& option) {
  return concat(option.name, option.value.empty() ? "" : " ", option.value,
                option.positional() && option.repeatable ? "..." : "");
}

std::string explanation(const Option& option) {
  return concat(option.help, option.choices.empty() ? "" : ". Choices: ", joined(option.choices, ", "));
}

std::string synopsis(const Command& command) {
  std::string text = "mapfold " + command.name;
  bool others = false;
  for (const Option& option : command.options) {
    if (option.required || option.positional())
      text += option.required ? ' ' + spelling(option) : concat(" [", spelling(option), ']');
    others = others || !(option.required || option.positional());
  }
  return others ? text + " [OPTIONS]" : text;
}

std::string replaced(std::string_view text, const std::map<char, std::string_view>& escapes) {
  std::string result;
  for (const char c : text) escapes.contains(c) ? result += escapes.at(c) : result += c;
  return result;
}

std::string roff(std::string_view text) {
  return "\\&" + replaced(text, {{'\\', "\\e"}, {'-', "\\-"}, {'\'', "\\(aq"}, {'`', "\\(ga"}});
}

std::string manPage() {
  std::string page = concat(".TH MAPFOLD 1 \"\" \"mapfold " MAPFOLD_VERSION "\"\n.SH NAME\nmapfold \\- ", kSummary,
                            "\n.SH SYNOPSIS\n.nf\n");
  for (const Command& command : commands()) page += roff(synopsis(command)) + '\n';
  page +=
      ".fi\n.SH DESCRIPTION\nmapfold reads JSON, JSON lines, CSV, text and BSON files, groups what a map functor emits "
      "by key, and reduces each group. Results are {\"_id\": KEY, \"value\": VALUE} in key order: a table on a "
      "terminal, and JSON "
      "lines elsewhere.\n"
      ".SH COMMANDS\n";
  for (const Command& command : commands()) {
    page += concat(".SS ", command.name, '\n', roff(command.summary), ".\n");
    for (const Section& section : sectionsOf(command)) {
      page += concat(".PP\n\\fI", section.heading, "\\fR\n");
      for (const Option& option : section.options)
        page += concat(".TP\n\\fB", roff(spelling(option)), "\\fR\n", roff(explanation(option)), '\n');
    }
    for (const std::string& example : command.examples) page += concat(".PP\n.EX\n", roff(example), "\n.EE\n");
  }
  return page +
         ".SH ENVIRONMENT\n.TP\n.B NO_COLOR\nTurns colour off.\n.TP\n.B TMPDIR\nWhere jobs spill.\n"
         ".SH EXIT STATUS\n0 on success, 1 when the job or its data failed, and 2 for a wrong call.\n";
}

/// The words that can follow an option. Empty: a file name.
std::string valuesOf(const Option& option) {
  std::vector<std::string> words = option.choices;
  if (option.name == "--reduce") {
    const Registry builtins;
    for (const auto& entry : builtins.reduces()) words.push_back(entry.help.name);
  }
  return joined(words, " ");
}

std::string bashCompletion() {
  std::string names;
  std::string cases;
  for (const Command& command : commands()) {
    names += command.name + ' ';
    std::string options;
    std::string positional;
    for (const Option& option : command.options) {
      if (option.positional()) positional += valuesOf(option);
      if (option.positional()) continue;
      options += option.name + ' ';
      if (!valuesOf(option).empty())
        cases += concat("    ", command.name, ",", option.name, ",*) words='", valuesOf(option), "' ;;\n");
    }
    cases += concat("    ", command.name, ",*,-*) words='", options, "--help' ;;\n");
    if (!positional.empty())
      cases += concat("    ", command.name, ',', command.name, ",*) words='", positional, "' ;;\n");
  }
  return concat("_mapfold() {\n  local words=\n  case ${COMP_WORDS[1]},$3,$2 in\n", cases,
                "  esac\n  ((COMP_CWORD == 1)) && words='", names,
                "--help --version'\n  mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$2\")\n}\ncomplete -o "
                "default -F _mapfold mapfold\n");
}

std::string zshCompletion() {
  const auto quoted = [](std::string_view text) {
    return replaced(text, {{'\'', "'\\''"}, {'[', "\\["}, {']', "\\]"}, {':', "\\:"}});
  };
  std::string names;
  std::string cases;
  for (const Command& command : commands()) {
    names += concat("\n    '", command.name, ':', quoted(command.summary), '\'');
    cases += concat("  ", command.name, ") _arguments '--help[Show the options]'");
    for (const Option& option : command.options) {
      const std::string action = !valuesOf(option).empty() ? concat('(', valuesOf(option), ')')
                                 : option.value == "DIR"   ? "_files -/"
                                                           : "_files";
      const std::string value = concat(':', quoted(option.positional() ? option.name : option.value), ':', action);
      cases += concat(" \\\n    '", option.repeatable ? "*" : "",
                      option.positional() ? "" : concat(option.name, '[', quoted(option.help), ']'),
                      option.positional() || !option.value.empty() ? value : "", '\'');
    }
    cases += " ;;\n";
  }
  return concat("#compdef mapfold\nif ((CURRENT == 2)); then\n  local -a names=(", names,
                ")\n  _describe command names\n  return\nfi\nshift words\n((CURRENT--))\ncase $words[1] in\n", cases,
                "esac\n");
}

void printManual(Session& session) {
  const std::string kind = session.flags().text("KIND");
  writeOut(kind == "man" ? manPage() : kind == "bash" ? bashCompletion() : zshCompletion());
}

}  // namespace

std::string helpText() {
  std::string text = concat("mapfold: ", kSummary, "\n\nCommands:\n");
  for (const Command& command : commands()) text += row(command.name, command.summary, 13);
  return concat(text, "\nExample:\n  ", commands().front().examples.front(),
                "\n\n`mapfold COMMAND --help` gives a command's options, and `mapfold --version` the version.\n");
}

std::string helpText(const Command& command) {
  std::string text = concat(command.summary, "\n\nUsage: ", synopsis(command), '\n');
  for (const Section& section : sectionsOf(command)) {
    text += concat('\n', section.heading, ":\n");
    for (const Option& option : section.options) text += row(spelling(option), explanation(option), 27);
  }
  return concat(text, command.examples.size() == 1 ? "\nExample:\n  " : "\nExamples:\n  ",
                joined(command.examples, "\n  "), '\n');
}

Command manualCommand() {
  return {"manual",
          "Print the man page, or completions for a shell",
          {"mapfold manual bash"},
          {{.name = "KIND", .value = "", .help = "What to print", .choices = {"man", "bash", "zsh"}, .required = true}},
          printManual};
}

}  // namespace mapfold::cli
