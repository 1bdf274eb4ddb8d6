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

add_executable(mapfold_js_snapshot ${CMAKE_CURRENT_LIST_DIR}/snapshot/writer.cpp)
target_compile_features(mapfold_js_snapshot PRIVATE cxx_std_20)
target_include_directories(mapfold_js_snapshot PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(mapfold_js_snapshot PRIVATE ${MAPFOLD_MOZJS_LINK_LIBRARIES} ${CMAKE_DL_LIBS})
set(snapshot ${CMAKE_CURRENT_BINARY_DIR}/generated/js_snapshot.cpp)
add_custom_command(OUTPUT ${snapshot} COMMAND mapfold_js_snapshot ${snapshot} DEPENDS mapfold_js_snapshot)
set_source_files_properties(${snapshot} PROPERTIES COMPILE_OPTIONS -Wno-overlength-strings)
target_sources(mapfold PRIVATE ${snapshot})

foreach(target IN ITEMS mapfold mapfold_js_snapshot)
  target_compile_options(${target} PRIVATE
    -idirafter${MAPFOLD_MOZJS_INCLUDEDIR}/${MAPFOLD_MOZJS_MODULE_NAME}
    # JS::Rooted lists its own address for as long as it lives.
    $<$<CXX_COMPILER_ID:GNU>:-Wno-dangling-pointer>)
endforeach()
