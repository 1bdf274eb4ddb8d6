# What plug-ins need: the stamp of this version, a copy of the headers in the library, and a way to call the library.
file(GLOB_RECURSE public_headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/include/mapfold/*.hpp)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${public_headers})
set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)

set(header_table "")
macro(embed_header header)
  string(REGEX REPLACE ".*/mapfold/" "" name ${header})
  file(READ ${header} text)
  string(APPEND header_table "      {\"${name}\", R\"header(${text})header\"},\n")
endmacro()
foreach(header IN LISTS public_headers)
  embed_header(${header})
endforeach()

string(SHA256 headers_hash "${header_table}")
string(SUBSTRING ${headers_hash} 0 12 headers_hash)
file(CONFIGURE OUTPUT ${generated}/mapfold/version.hpp @ONLY CONTENT [[
#pragma once

#define MAPFOLD_VERSION "@PROJECT_VERSION@"
/// Tells apart the public headers of builds between two releases.
#define MAPFOLD_HEADERS_HASH "@headers_hash@"
]])
embed_header(${generated}/mapfold/version.hpp)

file(CONFIGURE OUTPUT ${generated}/headers.cpp @ONLY CONTENT [[
#include "plugin/headers.hpp"

std::span<const mapfold::HeaderFile> mapfold::publicHeaders() {
  static constexpr HeaderFile kFiles[] = {
@header_table@  };
  return kFiles;
}
]])
target_sources(mapfold_core PRIVATE ${generated}/headers.cpp)
target_include_directories(mapfold_core PUBLIC $<BUILD_INTERFACE:${generated}>)
target_link_libraries(mapfold_core PRIVATE ${CMAKE_DL_LIBS})

# For add_library(job MODULE job.cpp). The library's code comes from the program that loads the module.
add_library(mapfold_plugin INTERFACE)
add_library(mapfold::plugin ALIAS mapfold_plugin)
target_compile_features(mapfold_plugin INTERFACE cxx_std_20)
target_include_directories(mapfold_plugin INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<BUILD_INTERFACE:${generated}>)
target_link_libraries(mapfold_plugin INTERFACE nlohmann_json::nlohmann_json)

# For a program that loads plug-ins: it holds all of the library, and exports it.
add_library(mapfold_plugin_host INTERFACE)
add_library(mapfold::plugin_host ALIAS mapfold_plugin_host)
target_link_libraries(mapfold_plugin_host INTERFACE mapfold)
target_link_options(mapfold_plugin_host INTERFACE
  -rdynamic "SHELL:-Wl,--whole-archive \"$<TARGET_FILE:mapfold::mapfold>\" \"$<TARGET_FILE:mapfold::core>\" -Wl,--no-whole-archive")
