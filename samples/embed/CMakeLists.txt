# A stand-alone project. It uses an installed mapfold, or with -DMAPFOLD_GIT=URL it fetches and builds one.
cmake_minimum_required(VERSION 3.21)
project(best_marks LANGUAGES CXX)

if(MAPFOLD_GIT)
  include(FetchContent)
  FetchContent_Declare(mapfold GIT_REPOSITORY ${MAPFOLD_GIT} GIT_TAG main)
  FetchContent_MakeAvailable(mapfold)
else()
  find_package(mapfold 0.3 REQUIRED)
endif()

add_executable(best_marks main.cpp)
target_link_libraries(best_marks PRIVATE mapfold::mapfold)
