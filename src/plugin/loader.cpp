#include <dlfcn.h>

#include <algorithm>
#include <array>

#include "base/file.hpp"
#include "base/option_names.hpp"
#include "base/text.hpp"
#include "mapfold/plugin.hpp"
#include "mapfold/plugin_loader.hpp"
#include "plugin/compile.hpp"
#include "value/failure.hpp"

namespace mapfold {
namespace {

namespace fs = std::filesystem;

bool isSource(const fs::path& file) {
  constexpr std::array<std::string_view, 5> kExtensions = {".cpp", ".cc", ".cxx", ".c++", ".C"};
  return std::ranges::find(kExtensions, file.extension().string()) != kExtensions.end();
}

/// The stamp is read from the file, because loading would already run code that expects another library.
void checkStamp(const fs::path& built, const std::string& name) {
  const std::string bytes = readWholeFile(built);
  if (!bytes.starts_with("\177ELF")) {
    throw Error::usage(concat(name, " is neither a C++ file (.cpp, .cc, .cxx) nor a built plug-in (.so)",
                              name.ends_with(".js") ? concat(": give JavaScript as ", option("map", "@" + name)) : ""));
  }
  const std::string_view stamp = MAPFOLD_PLUGIN_STAMP;
  const size_t start = bytes.find(stamp);
  if (start == std::string::npos) {
    throw Error::usage(concat(name, " registers no functors: add them in MAPFOLD_PLUGIN(registry) { ... }, from ",
                              "<mapfold/plugin.hpp>"));
  }
  if (const std::string_view abi = bytes.c_str() + start + stamp.size(); abi != MAPFOLD_PLUGIN_ABI) {
    throw Error::usage(concat(name, " was built for mapfold ", shortened(abi, 100), ", but this is ",
                              MAPFOLD_PLUGIN_ABI, isSource(name) ? ": check $CXX and $CXXFLAGS" : ": build it again"));
  }
}

Error loadError(const std::string& name) {
  const char* text = ::dlerror();
  const std::string cause = text != nullptr ? text : "unknown cause";
  const bool exportsLibrary = ::dlsym(RTLD_DEFAULT, "_ZN7mapfold8RegistryC1Ev") != nullptr;  // Registry::Registry()
  return Error(
      concat("cannot load ", name, ": ", cause, exportsLibrary ? "" : "; link this program with mapfold::plugin_host"));
}

}  // namespace

fs::path buildPlugin(const fs::path& file, const PluginOptions& options) {
  std::error_code failure;
  if (!fs::is_regular_file(file, failure)) {
    throw Error::usage(concat("cannot load ", file.string(), ": ", failure ? failure.message() : "it is not a file"));
  }
  fs::path built = fs::absolute(isSource(file) ? compileCached(file, options) : file);
  checkStamp(built, file);
  return built;
}

void loadPlugin(Registry& registry, const fs::path& file, const PluginOptions& options) {
  // It is never closed: functors, and exceptions that they threw, may outlive the registry.
  const fs::path built = buildPlugin(file, options);
  void* library = ::dlopen(built.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* entry = library != nullptr ? ::dlsym(library, "mapfoldRegister") : nullptr;
  if (entry == nullptr) throw loadError(file);
  Registry extended = registry;
  try {
    reinterpret_cast<void (*)(Registry&)>(entry)(extended);
  } catch (...) {
    rethrowAt(file, "");
  }
  extended.plugins.push_back({built, extended.size() - registry.size()});
  registry = std::move(extended);
}

}  // namespace mapfold
