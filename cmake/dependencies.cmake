# Finds the library's dependencies. When one is missing, the message names its Debian package.

include(${CMAKE_CURRENT_LIST_DIR}/finding.cmake)

macro(tablecast_lacks problem)
  message(FATAL_ERROR "${problem}")
endmacro()

tablecast_find_for_library()

# These two are only headers, so the installed library has no need of them.
tablecast_find_package(libcereal-dev cereal CONFIG)
tablecast_find_package(rapidjson-dev RapidJSON CONFIG)
