# Adds a source file that has the text of each .js file of a folder as a constant.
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
  target_sources(mapfold PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${output})
endfunction()

embed_js_modules(${CMAKE_CURRENT_LIST_DIR}/modules js::modules js_modules.cpp)
embed_js_modules(${CMAKE_CURRENT_SOURCE_DIR}/shell shell shell_modules.cpp)

target_compile_options(mapfold PRIVATE
  -idirafter${MAPFOLD_MOZJS_INCLUDEDIR}/${MAPFOLD_MOZJS_MODULE_NAME}
  # Merging the two words of a value into vector moves makes the processor wait on its stores.
  -fno-tree-slp-vectorize
  # JS::Rooted lists its own address for as long as it lives.
  $<$<CXX_COMPILER_ID:GNU>:-Wno-dangling-pointer>)
