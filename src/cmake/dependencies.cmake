# What the library links. The installed CMake package includes this file too.
find_package(Threads REQUIRED)
find_package(simdjson REQUIRED)
find_package(nlohmann_json 3.10 REQUIRED)
find_package(PkgConfig REQUIRED)
set(MAPFOLD_PKG_CONFIG_MODULES icu-uc gmpxx libpcre2-8 libisal libzstd libarchive)
pkg_check_modules(MAPFOLD_SYSTEM REQUIRED QUIET IMPORTED_TARGET GLOBAL ${MAPFOLD_PKG_CONFIG_MODULES})
find_library(MAPFOLD_CCTZ cctz REQUIRED)
set_property(TARGET PkgConfig::MAPFOLD_SYSTEM APPEND PROPERTY INTERFACE_LINK_LIBRARIES ${MAPFOLD_CCTZ})

option(MAPFOLD_JAVASCRIPT "Run JavaScript functors and scripts, with SpiderMonkey" ON)
if(MAPFOLD_JAVASCRIPT)
  # Only its library is passed on: its headers hold a private copy of ICU's, which would hide the system's.
  pkg_check_modules(MAPFOLD_MOZJS REQUIRED QUIET mozjs-102)
  set_property(TARGET PkgConfig::MAPFOLD_SYSTEM APPEND PROPERTY INTERFACE_LINK_LIBRARIES ${MAPFOLD_MOZJS_LINK_LIBRARIES})
  list(APPEND MAPFOLD_PKG_CONFIG_MODULES mozjs-102)
endif()
