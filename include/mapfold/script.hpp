#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

#include "mapfold/execution.hpp"
#include "mapfold/skipped.hpp"

namespace mapfold {

class Registry;

struct ScriptOptions {
  /// Names the script in errors.
  std::string name = "script";
  /// These four are as in `SessionOptions`. With no `db` or `root`, databases go when the script ends.
  std::filesystem::path db{};
  std::string databaseName{};
  std::filesystem::path root{};
  /// False also lets `insert`, `update`, `remove` and `save` return a failure, as the shell of 4.2 does.
  bool reduceSingleValues = true;
  /// Takes each line that the script prints. What its jobs print goes to `execution.log`. Empty: lines are dropped.
  std::function<void(std::string_view line)> print{};
  /// For the collections that the script has not written itself.
  ReadOptions read{};
  /// Told of the lines that `read.skipBad` passed over, after each call that read any.
  std::function<void(const Skipped&)> skipped{};
  /// Resolves `{$functor: "name"}` where a job takes a function. Null: the built-ins.
  const Registry* registry = nullptr;
  /// `maxTime` is for the whole script.
  Execution execution{};
  /// As in `SessionOptions`.
  uint64_t seed = 0;
  /// Lets the script run other files with `load(PATH)`. Its functors never can.
  bool allowsLoad = false;
  /// The shell's `__quiet`.
  bool quiet = false;
};

/// Runs a mongo shell script, and gives the status that it passed to `quit`, or 0. An uncaught exception is thrown as
/// an `Error` with its line. As on a server, what the script wrote before that stays written.
int runScript(std::string_view source, const ScriptOptions& options = {});

}  // namespace mapfold
