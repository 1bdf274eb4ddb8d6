#include "cli/help.hpp"

#include "base/text.hpp"

namespace mapfold::cli {
namespace {

std::string row(std::string left, const std::string& right, size_t width) {
  left.resize(std::max(left.size() + 2, width), ' ');
  return concat("  ", left, right, '\n');
}

}  // namespace

std::string helpText() {
  std::string text = "mapfold: MongoDB-style mapReduce over JSON files\n\nCommands:\n";
  for (const Command& command : commands()) text += row(command.name, command.summary, 10);
  return concat(text, "\nExample:\n  ", commands().front().examples.front(),
                "\n\n`mapfold COMMAND --help` gives a command's options.\n");
}

std::string helpText(const Command& command) {
  std::string text = concat("mapfold ", command.name, ": ", command.summary, "\n\nOptions:\n");
  for (const Option& option : command.options) text += row(concat(option.name, ' ', option.value), option.help, 24);
  return concat(text, "\nExamples:\n  ", joined(command.examples, "\n  "), '\n');
}

}  // namespace mapfold::cli
