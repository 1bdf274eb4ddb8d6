#include <cstdint>
#include <filesystem>

#include "base/text.hpp"
#include "cli/console.hpp"
#include "cli/database_options.hpp"
#include "cli/session.hpp"
#include "server/server.hpp"

namespace mapfold::cli {
namespace {

void runServer(Session& session) {
  const Flags& flags = session.flags();
  if (!flags.has("--db") && !flags.has("--root")) {
    throw Error::usage("serve needs --db DIR, a folder of collections, or --root DIR, a folder of databases");
  }
  const std::string folder = flags.text("--db", flags.text("--root"));
  if (std::error_code missing; !std::filesystem::is_directory(folder, missing)) {
    throw Error::usage(concat(folder, " is not a folder: give the one that holds the files, or create it"));
  }
  server::ServerOptions options{.session = sessionOptions(session), .port = {}, .ready = {}};
  options.session.readOnly = !flags.has("--write");
  options.session.onlyDoubles = true;
  options.session.execution.progress = nullptr;
  if (flags.has("--port")) options.port = static_cast<uint16_t>(flags.count("--port", 0, UINT16_MAX));
  options.ready = [&](std::string_view uri) {
    writeOut(concat(uri, '\n'));
    session.note(concat("Serving ", folder, flags.has("--write") ? "" : " read-only (--write allows changes)",
                        ". Ctrl-C stops."));
  };
  server::serve(options);
}

}  // namespace

Command serveCommand() {
  const std::vector<Option> access = {
      {"--port", "N", "Listen on 127.0.0.1, with a random password; 0 for any free port (default: a private socket)"},
      {"--write", "", "Let clients change collections and store results"}};
  return {"serve",
          "Let MongoDB's drivers and shells connect to a folder",
          {"mapfold serve --db samples", "mapfold serve --db samples --write --port 0"},
          combined({access, databaseOptions("The folder of the collections"), loadOptions(), resourceOptions()}),
          runServer};
}

}  // namespace mapfold::cli
