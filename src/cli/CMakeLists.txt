find_package(CLI11 REQUIRED)

# What the command shares with the Python module.
set(own_sources fmod.cpp main.cpp serve_command.cpp)
file(GLOB shared_sources RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS *.cpp)
list(REMOVE_ITEM shared_sources ${own_sources})
add_library(mapfold_commands STATIC ${shared_sources})
target_include_directories(mapfold_commands PUBLIC ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(mapfold_commands PUBLIC mapfold PRIVATE CLI11::CLI11)
set_target_properties(mapfold_commands PROPERTIES POSITION_INDEPENDENT_CODE ON)
# No document passes through this code in a pipe, so its build time matters more than its speed.
target_compile_options(mapfold_commands PRIVATE $<$<CONFIG:Release>:-O1>)
compile_by_folder(mapfold_commands)
set_source_files_properties(parse.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)  # CLI11 takes as long as all the rest
if(NOT MAPFOLD_BUILD_CLI)
  return()
endif()

add_subdirectory(../server server)
add_executable(mapfold_cli ${own_sources})
target_link_libraries(mapfold_cli PRIVATE mapfold::plugin_host mapfold_commands mapfold_server)
target_compile_options(mapfold_cli PRIVATE $<$<CONFIG:Release>:-O1>)
compile_by_folder(mapfold_cli)
set_target_properties(mapfold_cli PROPERTIES OUTPUT_NAME mapfold RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# The man page and the completions come from the command's own definitions.
include(GNUInstallDirs)
set(manual ${PROJECT_BINARY_DIR}/manual)
add_custom_command(TARGET mapfold_cli POST_BUILD
  COMMAND ${CMAKE_COMMAND} -E make_directory ${manual}
  COMMAND mapfold_cli manual man > ${manual}/mapfold.1
  COMMAND mapfold_cli manual bash > ${manual}/mapfold
  COMMAND mapfold_cli manual zsh > ${manual}/_mapfold)
install(FILES ${manual}/mapfold.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ${manual}/mapfold DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES ${manual}/_mapfold DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)
