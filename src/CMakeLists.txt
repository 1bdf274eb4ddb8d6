include(cmake/dependencies.cmake)
include(cmake/units.cmake)

# Includes point from later folders to earlier ones.
set(layers base value input query functors engine store plugin pipeline api session streaming spark)
list(TRANSFORM layers APPEND "/*.cpp")
file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS ${layers})
include(js/sources.cmake)
include(shell/sources.cmake)
include(spark/sources.cmake)

add_library(mapfold STATIC ${library_sources} ${js_sources})
add_library(mapfold::mapfold ALIAS mapfold)
target_compile_features(mapfold PUBLIC cxx_std_20)
target_include_directories(mapfold
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
  PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(mapfold
  PUBLIC nlohmann_json::nlohmann_json Threads::Threads
  PRIVATE simdjson::simdjson PkgConfig::MAPFOLD_SYSTEM)
# Position-independent, so that it links into shared libraries too, but with its own calls still inlined.
set_target_properties(mapfold PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_compile_options(mapfold PRIVATE -fno-semantic-interposition)
include(cmake/plugins.cmake)
compile_by_folder(mapfold)
target_precompile_headers(mapfold PRIVATE <nlohmann/json.hpp> <algorithm> <chrono> <condition_variable> <filesystem>
                          <functional> <map> <mutex> <span> <thread> <variant>)

if(MAPFOLD_BUILD_CLI)
  add_subdirectory(cli)
endif()
if(MAPFOLD_INSTALL)
  include(cmake/install.cmake)
endif()
