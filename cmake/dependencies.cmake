# Finds the library's dependencies. When one is missing, the message names its Debian package.

macro(tablecast_find_package debian_package name)
  find_package(${name} ${ARGN} QUIET)
  if(NOT ${name}_FOUND)
    message(FATAL_ERROR "tablecast needs ${name}. On Debian, install ${debian_package}.")
  endif()
endmacro()

# For a library that ships no CMake package. Defines the target tablecast::NAME.
function(tablecast_find_library debian_package name header)
  find_library(TABLECAST_${name}_LIBRARY ${name})
  find_path(TABLECAST_${name}_INCLUDE_DIR ${header})
  if(NOT TABLECAST_${name}_LIBRARY OR NOT TABLECAST_${name}_INCLUDE_DIR)
    message(FATAL_ERROR "tablecast needs ${name}. On Debian, install ${debian_package}.")
  endif()
  add_library(tablecast::${name} UNKNOWN IMPORTED)
  set_target_properties(tablecast::${name} PROPERTIES
    IMPORTED_LOCATION ${TABLECAST_${name}_LIBRARY}
    INTERFACE_INCLUDE_DIRECTORIES ${TABLECAST_${name}_INCLUDE_DIR})
endfunction()

find_package(Threads REQUIRED)
tablecast_find_package(libboost1.81-dev Boost 1.81 CONFIG)
tablecast_find_package(libcereal-dev cereal CONFIG)
tablecast_find_package(libfmt-dev fmt CONFIG)
tablecast_find_package(rapidjson-dev RapidJSON CONFIG)
tablecast_find_package(libssl-dev OpenSSL 3)
tablecast_find_package(librocksdb-dev RocksDB CONFIG)
tablecast_find_package(libtomlplusplus-dev tomlplusplus CONFIG)
tablecast_find_library(libcaf-dev caf_core caf/actor.hpp)
tablecast_find_library(libutf8proc-dev utf8proc utf8proc.h)
tablecast_find_library(libxxhash-dev xxhash xxhash.h)
