#include "base/file.hpp"
#include "base/text.hpp"
#include "cli/console.hpp"
#include "cli/database_options.hpp"
#include "cli/session.hpp"

namespace mapfold::cli {
namespace {

void runCommandDocument(Session& session) {
  const std::string file = session.flags().text("FILE");
  const std::string text = readWholeFile(file);
  OwnedValue commands;
  try {
    commands = OwnedValue::parse(text);
  } catch (const Error& error) {
    throw Error::usage(concat(file == "-" ? "stdin" : file, ": ", error.what()));
  }
  SessionOptions options = sessionOptions(session);
  options.dbIsImplied = options.db.empty() && options.root.empty();
  if (options.dbIsImplied) options.db = ".";
  options.allowsPaths = true;
  options.missingInputIsEmpty = false;
  options.cursorIdleTime = {};
  mapfold::Session database(std::move(options));
  database.write(database.databaseName(), commands, writeOut);
  database.settle();
}

}  // namespace

Command commandCommand() {
  const Option file{.name = "FILE",
                    .value = "",
                    .help = "A command document, or an array of them as steps; - for standard input",
                    .required = true};
  return {
      "command",
      "Run a MongoDB command document, such as mapReduce",
      {"mapfold command samples/commands/best_marks.json --db samples"},
      combined({{file}, loadOptions(), databaseOptions("The folder of the database (default .)"), resourceOptions()}),
      runCommandDocument};
}

}  // namespace mapfold::cli
