#include <unistd.h>

#include "api/shared_options.hpp"
#include "base/file.hpp"
#include "base/text.hpp"
#include "cli/console.hpp"
#include "cli/database_options.hpp"
#include "cli/session.hpp"
#include "mapfold/script.hpp"

namespace mapfold::cli {
namespace {

void runScriptFile(Session& session) {
  const std::string file = session.flags().text("FILE");
  const bool toTerminal = Screen::of(STDOUT_FILENO).terminal;
  const auto print = [toTerminal](std::string_view line) {
    writeOut(toTerminal ? printableLines(line) : concat(line, '\n'));
  };
  const ScriptOptions own{.name = file == "-" ? "stdin" : file,
                          .print = print,
                          .allowsLoad = true,
                          .quiet = session.flags().has("--quiet")};
  const int exitCode = runScript(readWholeFile(file), withShared(sessionOptions(session), own));
  if (exitCode != 0) throw ExitStatus{exitCode};
}

}  // namespace

Command scriptCommand() {
  const Option file{.name = "FILE", .value = "", .help = "The script; - for standard input", .required = true};
  const std::vector<Option> options =
      combined({{file},
                loadOptions(),
                databaseOptions("The folder of the one database (default: temporary ones)"),
                resourceOptions()});
  return {"script",
          "Run a mongo shell script",
          {"mapfold script samples/javascript/word_count.js"},
          options,
          runScriptFile};
}

}  // namespace mapfold::cli
