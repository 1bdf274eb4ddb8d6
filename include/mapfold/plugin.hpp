#pragma once

/// All that a file of functors needs. It leaves out the large JSON header, so that the file compiles quickly.
///
///     #include <mapfold/plugin.hpp>
///     using namespace mapfold;
///
///     MAPFOLD_PLUGIN(registry) {
///       registry.addMap("marks", [](const Document& doc, Emitter& emit) { emit(doc["sec"], doc["marks"]); });
///     }

#include "mapfold/builders.hpp"
#include "mapfold/registry.hpp"
#include "mapfold/sum.hpp"
#include "mapfold/version.hpp"

// Standard containers cross the boundary, so both sides must lay them out alike.
#if defined(_LIBCPP_VERSION)
#define MAPFOLD_STANDARD_LIBRARY "libc++"
#elif defined(_GLIBCXX_DEBUG)
#define MAPFOLD_STANDARD_LIBRARY "libstdc++ in debug mode"
#elif !_GLIBCXX_USE_CXX11_ABI
#define MAPFOLD_STANDARD_LIBRARY "libstdc++ with the old ABI"
#else
#define MAPFOLD_STANDARD_LIBRARY "libstdc++"
#endif

/// What a plug-in and the program that loads it must agree on.
#define MAPFOLD_PLUGIN_ABI MAPFOLD_VERSION " (headers " MAPFOLD_HEADERS_HASH ", " MAPFOLD_STANDARD_LIBRARY ")"
#define MAPFOLD_PLUGIN_STAMP "\177mapfold plug-in for "

/// Starts the function that adds the file's functors to a `Registry&` of this name. A plug-in has one.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define MAPFOLD_PLUGIN(registry)                                                                                   \
  extern "C" [[gnu::visibility("default")]] const char kMapfoldPlugin[] = MAPFOLD_PLUGIN_STAMP MAPFOLD_PLUGIN_ABI; \
  extern "C" [[gnu::visibility("default")]] void mapfoldRegister(::mapfold::Registry& registry)
// NOLINTEND(bugprone-macro-parentheses)
