#pragma once

#include <dlfcn.h>
#include <js/BuildId.h>
#include <jsapi.h>
#include <sys/stat.h>

#include <string>
#include <string_view>

/// Much of SpiderMonkey's library is JavaScript, and parsing that would be half of a small job. So the build compiles
/// it once, with writer.cpp.
namespace mapfold::js::snapshot {

extern const std::string_view bytecode;
/// Only that build of SpiderMonkey can read it.
extern const std::string_view engineOfBytecode;

/// Tells builds of SpiderMonkey apart.
inline std::string loadedEngine() {
  const char* const version = JS_GetImplementationVersion();
  Dl_info library{};
  struct stat file {};
  if (::dladdr(version, &library) != 0) ::stat(library.dli_fname, &file);
  return std::string(version) + ' ' + std::to_string(file.st_size) + ' ' + std::to_string(file.st_mtime);
}

/// SpiderMonkey writes and reads no bytecode until it is told that.
inline void nameEngine() {
  JS::SetProcessBuildIdOp([](JS::BuildIdCharVector* id) {
    const std::string name = loadedEngine();
    return id->append(name.data(), name.size());
  });
}

}  // namespace mapfold::js::snapshot
