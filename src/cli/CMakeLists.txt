find_package(CLI11 REQUIRED)
add_subdirectory(../server server)

file(GLOB cli_sources CONFIGURE_DEPENDS *.cpp)
add_executable(mapfold_cli ${cli_sources})
target_include_directories(mapfold_cli PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(mapfold_cli PRIVATE mapfold::plugin_host mapfold_server CLI11::CLI11)
# No document passes through this code in a pipe, so its build time matters more than its speed.
target_compile_options(mapfold_cli PRIVATE $<$<CONFIG:Release>:-O1>)
compile_by_folder(mapfold_cli)
set_source_files_properties(parse.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)  # CLI11 takes as long as all the rest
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
