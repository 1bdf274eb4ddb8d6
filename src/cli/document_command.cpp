#include "base/file.hpp"
#include "base/text.hpp"
#include "cli/console.hpp"
#include "cli/session.hpp"

namespace mapfold::cli {
namespace {

void runCommandDocument(Session& session) {
  const std::string file = session.flags().text("FILE");
  const std::string text = readWholeFile(file);
  Json command;
  try {
    command = parseJson(text);
  } catch (const Error& error) {
    throw Error::usage(concat(file == "-" ? "stdin" : file, ": ", error.what()));
  }
  session.database().command(command, session.options(), session.read(), [&](const Response& response) {
    response.write(writeOut);
    writeOut("\n");
    session.reportSkipped(response.skipped);
  });
}

}  // namespace

Command commandCommand() {
  const Option file{.name = "FILE",
                    .value = "",
                    .help = "A command document, or an array of them as steps; - for standard input",
                    .required = true};
  return {"command",
          "Run a MongoDB mapReduce command document",
          {"mapfold command samples/commands/best_marks.json --db samples"},
          combined({{file}, loadOptions(), readOptions(), resourceOptions()}),
          runCommandDocument};
}

}  // namespace mapfold::cli
