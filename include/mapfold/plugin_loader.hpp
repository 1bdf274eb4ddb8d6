#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "mapfold/execution.hpp"
#include "mapfold/registry.hpp"

namespace mapfold {

/// How a C++ file becomes a plug-in.
struct PluginOptions {
  /// The compiler's command. Empty: the words of $CXX, or `c++`.
  std::vector<std::string> compiler{};
  /// They follow mapfold's own flags and the file, so `-O3` and `-lm` work. Empty: the words of $CXXFLAGS.
  std::vector<std::string> flags{};
  /// Only this user may be able to write to it. Empty: mapfold/plugins in $XDG_CACHE_HOME or ~/.cache.
  std::filesystem::path cache{};
  /// `stop` and `maxTime` end the compiler, and `log` takes its warnings.
  Execution execution{};
};

/// The absolute path of a plug-in's shared object. A C++ file is compiled, unless the cache has it already with the
/// same content, includes, flags and version of mapfold. A built plug-in is checked and stays where it is. Any number
/// of threads and processes may share a cache.
std::filesystem::path buildPlugin(const std::filesystem::path& file, const PluginOptions& options = {});

/// Builds a plug-in, loads it for the life of the process, and adds its functors. A failure adds none.
/// A plug-in calls the program's own copy of the library, so link the program with `mapfold::plugin_host`.
void loadPlugin(Registry& registry, const std::filesystem::path& file, const PluginOptions& options = {});

}  // namespace mapfold
