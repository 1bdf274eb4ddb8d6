# The Python package. `cmake --install BUILD --component python --prefix FOLDER` puts it together, for pip too.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 2.10 REQUIRED CONFIG)
if(NOT TARGET mapfold_commands)
  add_subdirectory(../cli cli)
endif()

file(GLOB python_sources CONFIGURE_DEPENDS *.cpp)
Python_add_library(mapfold_python MODULE WITH_SOABI EXCLUDE_FROM_ALL ${python_sources})
target_link_libraries(mapfold_python PRIVATE mapfold::plugin_host mapfold_commands pybind11::headers)
target_compile_options(mapfold_python PRIVATE $<$<CONFIG:Release>:-O2>)
# The library's calls to itself are bound now, and not at each import.
target_link_options(mapfold_python PRIVATE LINKER:-Bsymbolic-functions)
set_target_properties(mapfold_python PROPERTIES OUTPUT_NAME _native CXX_VISIBILITY_PRESET hidden
                                                INSTALL_RPATH_USE_LINK_PATH ON)
compile_by_folder(mapfold_python)

set(component COMPONENT python EXCLUDE_FROM_ALL)
install(TARGETS mapfold_python LIBRARY DESTINATION mapfold ${component})
install(DIRECTORY mapfold DESTINATION . ${component} PATTERN __pycache__ EXCLUDE)
install(CODE "execute_process(COMMAND \"${Python_EXECUTABLE}\" -B -m mapfold._write_stubs
  WORKING_DIRECTORY \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}\" COMMAND_ERROR_IS_FATAL ANY)" ${component})
