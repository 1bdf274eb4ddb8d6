#include <unistd.h>

#include "base/file.hpp"
#include "base/text.hpp"
#include "cli/console.hpp"
#include "cli/session.hpp"
#include "mapfold/script.hpp"

namespace mapfold::cli {
namespace {

void run(Session& session) {
  const std::string file = session.flags().text("FILE");
  const bool toTerminal = Screen::of(STDOUT_FILENO).terminal;
  const auto print = [toTerminal](std::string_view line) {
    writeOut(toTerminal ? printableLines(line) : concat(line, '\n'));
  };
  const int status =
      runScript(readWholeFile(file), {.name = file == "-" ? "stdin" : file,
                                      .db = session.flags().text("--db"),
                                      .print = print,
                                      .read = session.read(),
                                      .skipped = [&session](const Skipped& skipped) { session.reportSkipped(skipped); },
                                      .registry = &session.registry(),
                                      .execution = session.execution()});
  if (status != 0) throw ExitStatus{status};
}

}  // namespace

Command scriptCommand() {
  const Option file{.name = "FILE", .value = "", .help = "The script; - for standard input", .required = true};
  std::vector<Option> options = combined({{file}, loadOptions(), readOptions(), resourceOptions()});
  for (Option& option : options) {
    if (option.name == "--db") option.help = "The folder of the collections (default: a temporary one)";
  }
  return {"script", "Run a mongo shell script", {"mapfold script samples/javascript/word_count.js"}, options, run};
}

}  // namespace mapfold::cli
