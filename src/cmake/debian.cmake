# Runs inside cpack. The .deb recommends the packages that this build's dependencies came from: the command runs without
# them, but a program that links the library needs them.
if(NOT CPACK_GENERATOR STREQUAL "DEB")
  return()
endif()

set(files ${CPACK_MAPFOLD_CMAKE_PACKAGES})
foreach(module IN LISTS CPACK_MAPFOLD_PKG_CONFIG_MODULES)
  execute_process(COMMAND pkg-config --variable=pcfiledir ${module} OUTPUT_VARIABLE folder
                  OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  list(APPEND files ${folder}/${module}.pc)
endforeach()

set(packages pkg-config)
foreach(path IN LISTS files)
  file(REAL_PATH ${path} path)
  execute_process(COMMAND dpkg-query --search ${path} OUTPUT_VARIABLE owner COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCH "^[^:,]+" owner ${owner})
  list(APPEND packages ${owner})
endforeach()
list(REMOVE_DUPLICATES packages)
list(JOIN packages ", " CPACK_DEBIAN_PACKAGE_RECOMMENDS)
