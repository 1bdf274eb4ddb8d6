#pragma once

#include <string>
#include <vector>

#include "cli/command.hpp"
#include "mapfold/session.hpp"

namespace mapfold::cli {

/// The read options with --db, and --db-name, --root, --mongodb and --seed. `dbHelp` is the help of --db.
std::vector<Option> databaseOptions(const std::string& dbHelp = "The folder of the one database");
/// From those, the registry and the resources. It refers to `session`.
SessionOptions sessionOptions(const Session& session);

}  // namespace mapfold::cli
