include(cmake/dependencies.cmake)
include(cmake/units.cmake)

# A static library of all sources in these folders.
function(add_folders target)
  list(TRANSFORM ARGN APPEND "/*.cpp" OUTPUT_VARIABLE patterns)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${patterns})
  list(FILTER sources EXCLUDE REGEX "/(absent|snapshot/writer).cpp$")
  add_library(${target} STATIC ${sources})
  target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  # Position-independent, so that it links into shared libraries too, but with its own calls still inlined.
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_compile_options(${target} PRIVATE -fno-semantic-interposition)
  compile_by_folder(${target})
endfunction()

add_folders(mapfold_core base value input query functors engine store plugin pipeline rerun api session streaming spark)
add_library(mapfold::core ALIAS mapfold_core)
target_compile_features(mapfold_core PUBLIC cxx_std_20)
target_include_directories(mapfold_core PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(mapfold_core
  PUBLIC nlohmann_json::nlohmann_json Threads::Threads
  PRIVATE simdjson::simdjson PkgConfig::MAPFOLD_SYSTEM)
target_precompile_headers(mapfold_core PRIVATE <nlohmann/json.hpp> <algorithm> <chrono> <condition_variable>
                          <filesystem> <functional> <map> <mutex> <span> <thread> <variant>)
include(spark/sources.cmake)

# The rest registers itself with the core, which never calls it. So the linker is told to keep it.
set(registrations mapfoldRegisterArchives)
if(MAPFOLD_JAVASCRIPT)
  add_folders(mapfold archives js shell)
  include(js/sources.cmake)
  list(APPEND registrations mapfoldRegisterJavaScript)
else()
  add_folders(mapfold archives)
  target_sources(mapfold PRIVATE shell/absent.cpp)
endif()
add_library(mapfold::mapfold ALIAS mapfold)
list(TRANSFORM registrations PREPEND -Wl,--undefined=)
target_link_options(mapfold INTERFACE ${registrations})
target_link_libraries(mapfold PUBLIC mapfold_core PRIVATE PkgConfig::MAPFOLD_EXTRAS ${CMAKE_DL_LIBS})
include(cmake/plugins.cmake)

if(MAPFOLD_BUILD_CLI)
  add_subdirectory(cli)
endif()
if(MAPFOLD_INSTALL)
  include(cmake/install.cmake)
endif()
