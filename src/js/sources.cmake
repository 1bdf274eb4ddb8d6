# Writes a source file in the build folder that has the text of each .js file of a folder as a constant.
function(embed_js_modules folder namespace output)
  file(GLOB modules CONFIGURE_DEPENDS ${folder}/*.js)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${modules})
  set(definitions "")
  foreach(module IN LISTS modules)
    cmake_path(GET module STEM name)
    file(READ ${module} text)
    string(APPEND definitions "extern const std::string_view ${name} = R\"module(${text})module\";\n")
  endforeach()
  file(CONFIGURE OUTPUT ${output} @ONLY
    CONTENT "#include <string_view>\nnamespace mapfold::@namespace@ {\n@definitions@}\n")
endfunction()

# Sets js_sources: the JavaScript adapter with its .js files embedded, or the refusal that stands in for it.
set(js_sources ${CMAKE_CURRENT_LIST_DIR}/absent.cpp)
if(MAPFOLD_JAVASCRIPT)
  file(GLOB_RECURSE js_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.cpp)
  list(FILTER js_sources EXCLUDE REGEX "/absent.cpp$")
  # Merging the two words of a value into vector moves makes the processor wait on its stores.
  set(js_options -idirafter${MAPFOLD_MOZJS_INCLUDEDIR}/${MAPFOLD_MOZJS_MODULE_NAME} -fno-tree-slp-vectorize)
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    list(APPEND js_options -Wno-dangling-pointer)  # JS::Rooted lists its own address for as long as it lives
  endif()
  add_library(mapfold_js OBJECT ${js_sources})
  target_compile_features(mapfold_js PRIVATE cxx_std_20)
  target_include_directories(mapfold_js PRIVATE ${PROJECT_SOURCE_DIR}/include ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(mapfold_js PRIVATE nlohmann_json::nlohmann_json)
  target_compile_options(mapfold_js PRIVATE ${js_options} -fno-semantic-interposition)
  set_target_properties(mapfold_js PROPERTIES POSITION_INDEPENDENT_CODE ON)
  compile_by_folder(mapfold_js)
  set(js_sources $<TARGET_OBJECTS:mapfold_js>)
  embed_js_modules(${CMAKE_CURRENT_LIST_DIR}/modules js::modules js_modules.cpp)
  list(APPEND js_sources ${CMAKE_CURRENT_BINARY_DIR}/js_modules.cpp)
endif()

