# `mapfold serve`. It is no part of the library, so embedders need neither Asio nor Nettle.
find_package(PkgConfig REQUIRED)
pkg_check_modules(MAPFOLD_NETTLE REQUIRED QUIET IMPORTED_TARGET GLOBAL nettle)
find_path(MAPFOLD_ASIO asio.hpp REQUIRED)

# All that needs no socket, for the tests and the fuzzer too.
add_library(mapfold_protocol STATIC budget.cpp conversation.cpp login.cpp message.cpp parcel.cpp scram.cpp)
target_include_directories(mapfold_protocol PUBLIC ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(mapfold_protocol PUBLIC mapfold PRIVATE PkgConfig::MAPFOLD_SYSTEM PkgConfig::MAPFOLD_NETTLE)
compile_by_folder(mapfold_protocol)

add_library(mapfold_server STATIC connection.cpp server.cpp socket_file.cpp)
target_include_directories(mapfold_server SYSTEM PRIVATE ${MAPFOLD_ASIO})
target_link_libraries(mapfold_server PUBLIC mapfold_protocol)
# The time goes into system calls and jobs, not into this code.
target_compile_options(mapfold_server PRIVATE $<$<CONFIG:Release>:-O1>)
compile_by_folder(mapfold_server)
