cmake_minimum_required(VERSION 3.21)
project(mapfold VERSION 0.1.0 DESCRIPTION "MongoDB-style mapReduce over JSON files" LANGUAGES CXX)

option(MAPFOLD_BUILD_CLI "Build the mapfold command" ${PROJECT_IS_TOP_LEVEL})
option(MAPFOLD_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(MAPFOLD_WERROR "Treat compiler warnings as errors" OFF)

if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  endif()
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
endif()
set(CMAKE_CXX_EXTENSIONS OFF)
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow $<$<BOOL:${MAPFOLD_WERROR}>:-Werror>)

add_subdirectory(src)

if(MAPFOLD_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
