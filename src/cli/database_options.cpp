#include "cli/database_options.hpp"

#include "cli/session.hpp"

namespace mapfold::cli {

std::vector<Option> databaseOptions(const std::string& dbHelp) {
  std::vector<Option> options = {
      {"--db", "DIR", dbHelp},
      {"--db-name", "NAME", "What the database is called (default: as the folder of --db, or test)"},
      {"--root", "DIR", "A folder with a folder for each database, as mongodump writes it"},
      {"--mongodb", "VERSION", "4.2 passes over reduce for a key with one value (default: 8.0)", {"4.2", "8.0"}},
      seedOptions().front()};
  for (const Option& option : readOptions()) {
    if (option.name != "--db") options.push_back(option);
  }
  return options;
}

SessionOptions sessionOptions(const Session& session) {
  const Flags& flags = session.flags();
  return {.db = flags.text("--db"),
          .databaseName = flags.text("--db-name"),
          .root = flags.text("--root"),
          .reduceSingleValues = flags.text("--mongodb") != "4.2",
          .read = session.read(),
          .skipped = [&session](const Skipped& skipped) { session.reportSkipped(skipped); },
          .registry = &session.registry(),
          .execution = session.execution(),
          .seed = flags.count("--seed", 0)};
}

}  // namespace mapfold::cli
