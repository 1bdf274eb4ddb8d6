# What the library links. The installed CMake package includes this file too.
find_package(Threads REQUIRED)
find_package(simdjson REQUIRED)
find_package(nlohmann_json 3.10 REQUIRED)
find_package(PkgConfig REQUIRED)
set(MAPFOLD_PKG_CONFIG_MODULES icu-uc gmpxx libpcre2-8 libisal libzstd)
pkg_check_modules(MAPFOLD_SYSTEM REQUIRED QUIET IMPORTED_TARGET GLOBAL ${MAPFOLD_PKG_CONFIG_MODULES})
