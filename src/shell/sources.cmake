# Adds the mongo shell to js_sources, or the refusal that stands in for it.
if(MAPFOLD_JAVASCRIPT)
  embed_js_modules(${CMAKE_CURRENT_LIST_DIR} shell shell_modules.cpp)
  list(APPEND js_sources ${CMAKE_CURRENT_LIST_DIR}/script.cpp ${CMAKE_CURRENT_BINARY_DIR}/shell_modules.cpp)
else()
  list(APPEND js_sources ${CMAKE_CURRENT_LIST_DIR}/absent.cpp)
endif()
