# The PySpark driver is compiled in, so the library finds it wherever it is installed.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/driver.py)
file(READ ${CMAKE_CURRENT_LIST_DIR}/driver.py driver)
file(CONFIGURE OUTPUT spark_driver.cpp @ONLY CONTENT [[
#include <string_view>
namespace mapfold {
extern const std::string_view kSparkDriver = R"driver(@driver@)driver";
}
]])
target_sources(mapfold_core PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/spark_driver.cpp)
