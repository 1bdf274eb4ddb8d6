find_package(doctest REQUIRED)
find_package(simdjson REQUIRED)

# For programs that test the inside of the library.
add_library(internals INTERFACE)
target_include_directories(internals INTERFACE ${PROJECT_SOURCE_DIR}/src ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(internals INTERFACE mapfold simdjson::simdjson PkgConfig::MAPFOLD_SYSTEM)

file(GLOB unit_sources CONFIGURE_DEPENDS unit/*.cpp)
set(case_files jobs inputs queries streaming)
if(MAPFOLD_JAVASCRIPT)
  list(APPEND case_files mapreduce)
else()
  list(FILTER unit_sources EXCLUDE REGEX "/js_test.cpp$")
endif()
add_executable(unit_tests ${unit_sources})
target_link_libraries(unit_tests PRIVATE internals doctest::doctest)
# The code under test is in the library. Optimising the tests themselves only slows the build.
target_compile_options(unit_tests PRIVATE -O0)
target_compile_definitions(unit_tests PRIVATE DOCTEST_CONFIG_SUPER_FAST_ASSERTS)

foreach(source IN LISTS unit_sources)
  cmake_path(GET source STEM name)
  if(name MATCHES "_test$")
    add_test(NAME ${name} COMMAND unit_tests --source-file=*/${name}.cpp)
    set_tests_properties(${name} PROPERTIES LABELS unit FAIL_REGULAR_EXPRESSION "assertions: +0 ")
  endif()
endforeach()

# The samples are compiled by the tests that run them. This tells clang-tidy and editors how.
file(GLOB sample_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/samples/*/*.cpp)
add_library(samples OBJECT EXCLUDE_FROM_ALL ${sample_sources})
target_link_libraries(samples PRIVATE mapfold::plugin)

# A build with JavaScript leaves this file out, so clang-tidy would have no compile command for it.
add_library(without_javascript OBJECT EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/src/js/absent.cpp)
target_link_libraries(without_javascript PRIVATE internals)

# With libFuzzer for `./dev fuzz`. In any other build, each runs its seeds as a test.
add_custom_target(fuzzers)
foreach(name IN ITEMS splitter reader bson arguments query)
  add_executable(${name}_fuzz fuzz/${name}_fuzz.cpp fuzz/entry.cpp)
  target_link_libraries(${name}_fuzz PRIVATE internals)
  add_dependencies(fuzzers ${name}_fuzz)
  if(MAPFOLD_SANITIZE MATCHES fuzzer)
    target_compile_definitions(${name}_fuzz PRIVATE MAPFOLD_LIBFUZZER)
    target_link_options(${name}_fuzz PRIVATE -fsanitize=fuzzer)
  else()
    target_compile_options(${name}_fuzz PRIVATE -O0)
    add_test(NAME ${name}_seeds COMMAND ${name}_fuzz ${CMAKE_CURRENT_SOURCE_DIR}/fuzz/seeds/${name}.json)
    set_tests_properties(${name}_seeds PROPERTIES LABELS unit)
  endif()
endforeach()

if(MAPFOLD_BUILD_CLI)
  find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)
  file(GLOB cli_tests CONFIGURE_DEPENDS cli/test_*.py)
  if(NOT MAPFOLD_JAVASCRIPT)
    list(FILTER cli_tests EXCLUDE REGEX "/test_(javascript|script).py$")
  endif()
  foreach(script IN LISTS cli_tests)
    cmake_path(GET script STEM name)
    add_test(NAME ${name} COMMAND Python3::Interpreter -B -m unittest ${name} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/cli)
    set_tests_properties(${name} PROPERTIES LABELS cli ENVIRONMENT "MAPFOLD=${PROJECT_BINARY_DIR}/mapfold")
  endforeach()
  foreach(cases IN LISTS case_files)
    add_test(NAME conformance_${cases} COMMAND Python3::Interpreter check $<TARGET_FILE:mapfold_cli> ${cases}.jsonl
             WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/conformance)
    set_tests_properties(conformance_${cases} PROPERTIES LABELS conformance)
  endforeach()
endif()

add_executable(bench_generate EXCLUDE_FROM_ALL bench/generate.cpp)
target_compile_features(bench_generate PRIVATE cxx_std_20)
add_executable(bench_index_only EXCLUDE_FROM_ALL bench/index_only.cpp)
target_link_libraries(bench_index_only PRIVATE internals)
add_library(bench_lambda OBJECT EXCLUDE_FROM_ALL bench/lambda.cpp)  # for clang-tidy; the benchmark uses --load
target_link_libraries(bench_lambda PRIVATE mapfold::plugin)
add_custom_target(bench_tools DEPENDS bench_generate bench_index_only)
