#include <CLI/CLI.hpp>
#include <algorithm>

#include "base/text.hpp"
#include "cli/command.hpp"
#include "cli/console.hpp"
#include "cli/help.hpp"
#include "cli/session.hpp"
#include "mapfold/error.hpp"
#include "mapfold/version.hpp"
#include "value/failure.hpp"

namespace mapfold::cli {
namespace {

using Given = std::map<std::string, std::vector<std::string>>;

void checkChoices(const Option& option, const std::vector<std::string>& values) {
  for (const std::string& value : values) {
    if (option.choices.empty() || std::ranges::find(option.choices, value) != option.choices.end()) continue;
    throw Error::usage(concat(option.name, " is one of ", joined(option.choices, ", "), ", not ", value,
                              didYouMean(value, option.choices)));
  }
}

[[noreturn]] void refuseExtra(const Command& command, const std::string& word) {
  std::vector<std::string> names;
  for (const Option& option : command.options) names.push_back(option.name);
  const std::string name = word.substr(0, word.find('='));
  const std::string nearest = word.starts_with('-') ? didYouMean(name, names) : "";
  throw Error::usage(concat(command.name, word.starts_with('-') ? " has no option " : " has no use for ", name,
                            nearest.empty() ? concat(": see `mapfold ", command.name, " --help`") : nearest));
}

/// An unset shell variable leaves `--out=`, `--out ''` or `--out --map`. The parser would take the next word as the
/// value.
void refuseEmptyValues(const Command& command, const std::vector<std::string>& words) {
  const auto optionNamed = [&](std::string_view word) {
    const auto found = std::ranges::find(command.options, word.substr(0, word.find('=')), &Option::name);
    return found != command.options.end() && !found->positional() ? &*found : nullptr;
  };
  for (size_t at = 0; at < words.size(); ++at) {
    const Option* option = optionNamed(words[at]);
    if (option == nullptr || option->value.empty()) continue;
    const bool apart = words[at] == option->name && at + 1 < words.size();
    if (apart ? words[++at].empty() || optionNamed(words[at]) != nullptr : words[at] == option->name + '=') {
      throw Error::usage(concat(option->name, " is empty: give its ", option->value, ", or leave the option out"));
    }
  }
}

std::optional<Given> parseOptions(const Command& command, std::vector<std::string> words) {
  CLI::App parser;
  parser.allow_extras();
  Given given;
  // CLI11 compares each new option with all others, so it is told only of those that may be there. Positional words are
  // taken from what remains, because it would read a file named [a,b] as a list.
  std::map<const Option*, const CLI::Option*> parsed;
  for (const Option& option : command.options) {
    const auto mayName = [&](const std::string& word) { return word.starts_with(option.name); };
    if (option.positional() || std::ranges::none_of(words, mayName)) continue;
    parsed[&option] = option.value.empty()
                          ? parser.add_flag(option.name)->disable_flag_override()
                          : parser.add_option(option.name)->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
  }
  const auto dashes = std::ranges::find(words, "--");
  const std::vector<std::string> literal(dashes == words.end() ? dashes : dashes + 1, words.end());
  words.erase(dashes, words.end());
  refuseEmptyValues(command, words);
  std::ranges::reverse(words);
  try {
    parser.parse(words);
  } catch (const CLI::CallForHelp&) {
    writeOut(helpText(command));
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    throw Error::usage(concat(error.what(), ": see `mapfold ", command.name, " --help`"));
  }
  std::vector<std::string> rest = parser.remaining();
  for (const std::string& word : rest) {
    if (word.starts_with('-') && word != "-") refuseExtra(command, word);
  }
  rest.insert(rest.end(), literal.begin(), literal.end());
  for (const Option& option : command.options) {
    std::vector<std::string> values;
    if (parsed.contains(&option)) values = parsed[&option]->results();
    for (; option.positional() && !rest.empty() && (option.repeatable || values.empty()); rest.erase(rest.begin())) {
      values.push_back(rest.front());
    }
    if (values.size() > 1 && !option.repeatable && !option.value.empty())
      throw Error::usage(concat(option.name, " is given twice"));
    if (option.required && values.empty()) {
      throw Error::usage(concat(command.name, " needs ", option.name, ", as in:\n  ", command.examples.front()));
    }
    checkChoices(option, values);
    if (!values.empty()) given[option.name] = values;
  }
  if (!rest.empty()) refuseExtra(command, rest.front());
  return given;
}

bool hasOption(const std::vector<Option>& options, const std::string& name) {
  return std::ranges::find(options, name, &Option::name) != options.end();
}

/// What may follow `--then`: the options of `run`, but for those about the input that the command itself lacks.
Command laterStepOf(const Command& first) {
  Command step = runCommand();
  const std::vector<Option> own = combined({stepOptions(), expressionOptions(), scopeOptions(), outOptions()});
  std::erase_if(step.options, [&](const Option& option) {
    return option.positional() || !(hasOption(own, option.name) || hasOption(first.options, option.name));
  });
  for (Option& option : step.options) option.required = false;
  return step;
}

/// The words of each step. Those after `--` are inputs.
std::vector<std::vector<std::string>> splitSteps(const Command& command, const std::vector<std::string>& words) {
  std::vector<std::vector<std::string>> steps(1);
  bool literal = !hasOption(command.options, "--then");
  for (const std::string& word : words) {
    literal = literal || word == "--";
    literal || word != "--then" ? steps[literal ? 0 : steps.size() - 1].push_back(word) : void(steps.emplace_back());
  }
  return steps;
}

std::optional<Call> parseSteps(const Command& command, const std::vector<std::string>& words) {
  const std::vector<std::vector<std::string>> steps = splitSteps(command, words);
  std::optional<Given> whole = parseOptions(command, steps[0]);
  std::vector<Flags> later;
  for (unsigned number = 2; whole && number <= steps.size(); ++number) {
    if (whole->contains("--out"))
      throw Error::usage("--out takes the results of the last step: put it after the last --then");
    if (steps[number - 1].empty())
      throw Error::usage("--then needs the options of a next step, such as --reduce count");
    const std::optional<Given> given =
        inStep(number, [&] { return parseOptions(laterStepOf(command), steps[number - 1]); });
    if (!given) return std::nullopt;
    Given own;
    for (const auto& [name, values] : *given) {
      std::vector<std::string>& all = (hasOption(stepOptions(), name) ? own : *whole)[name];
      if (!all.empty() && all != values && name != "--load" && name != "--spark-conf")
        throw Error::usage(concat(name, " holds for all steps, and is given twice"));
      if (all != values) all.insert(all.end(), values.begin(), values.end());
    }
    later.emplace_back(std::move(own));
  }
  if (!whole) return std::nullopt;
  Call call{command.run, Flags(*std::move(whole))};
  call.flags.then = std::move(later);
  return call;
}

}  // namespace

std::optional<Call> parseCall(std::vector<std::string> words) {
  if (words.empty()) throw Error::usage("give a command\n\n" + helpText());
  const std::string first = words.front();
  words.erase(words.begin());
  if (first == "--version") {
    writeOut("mapfold " MAPFOLD_VERSION "\n");
    return std::nullopt;
  }
  if (first == "--help" || first == "-h" || first == "help") {
    writeOut(words.empty() ? helpText() : helpText(commandNamed(words.front())));
    return std::nullopt;
  }
  const Command command = commandNamed(first);
  if (command.rewrite) command.rewrite(words);
  return parseSteps(command, words);
}

}  // namespace mapfold::cli
