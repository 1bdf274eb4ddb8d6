# Sets js_sources: the JavaScript adapter with its .js files embedded, or the refusal that stands in for it.
set(js_sources ${CMAKE_CURRENT_LIST_DIR}/absent.cpp)
if(MAPFOLD_JAVASCRIPT)
  file(GLOB js_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.cpp)
  list(FILTER js_sources EXCLUDE REGEX "/absent.cpp$")
  set_source_files_properties(${js_sources} PROPERTIES COMPILE_OPTIONS -idirafter${MAPFOLD_MOZJS_INCLUDEDIR}/mozjs-102)

  file(GLOB js_modules CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.js)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${js_modules})
  set(js_definitions "")
  foreach(module IN LISTS js_modules)
    cmake_path(GET module STEM name)
    file(READ ${module} text)
    string(APPEND js_definitions "extern const std::string_view ${name} = R\"module(${text})module\";\n")
  endforeach()
  file(CONFIGURE OUTPUT js_modules.cpp @ONLY
    CONTENT "#include <string_view>\nnamespace mapfold::js::modules {\n@js_definitions@}\n")
  list(APPEND js_sources ${CMAKE_CURRENT_BINARY_DIR}/js_modules.cpp)
endif()
