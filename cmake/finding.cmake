# Finding a dependency, for the build and for the installed package. Each defines the macro
# tablecast_lacks(MESSAGE), which must not return to its caller.

macro(tablecast_find_package debian_package name)
  find_package(${name} ${ARGN} QUIET)
  if(NOT ${name}_FOUND)
    tablecast_lacks("tablecast needs ${name}. On Debian, install ${debian_package}.")
  endif()
endmacro()

# For a library that ships no CMake package. Defines the target tablecast::NAME.
macro(tablecast_find_library debian_package name header)
  find_library(TABLECAST_${name}_LIBRARY ${name})
  find_path(TABLECAST_${name}_INCLUDE_DIR ${header})
  if(NOT TABLECAST_${name}_LIBRARY OR NOT TABLECAST_${name}_INCLUDE_DIR)
    tablecast_lacks("tablecast needs ${name}. On Debian, install ${debian_package}.")
  endif()
  if(NOT TARGET tablecast::${name})
    add_library(tablecast::${name} UNKNOWN IMPORTED)
    set_target_properties(tablecast::${name} PROPERTIES
      IMPORTED_LOCATION ${TABLECAST_${name}_LIBRARY}
      INTERFACE_INCLUDE_DIRECTORIES ${TABLECAST_${name}_INCLUDE_DIR})
  endif()
endmacro()

# What a program needs in order to link each of our libraries.

macro(tablecast_find_for_library)
  find_package(Threads REQUIRED)
  tablecast_find_package(libboost1.81-dev Boost 1.81 CONFIG)
  tablecast_find_package(libfmt-dev fmt CONFIG)
  tablecast_find_package(libssl-dev OpenSSL 3)
  tablecast_find_package(librocksdb-dev RocksDB CONFIG)
  tablecast_find_package(libtomlplusplus-dev tomlplusplus CONFIG)
  tablecast_find_library(libcaf-dev caf_core caf/actor.hpp)
  tablecast_find_library(libutf8proc-dev utf8proc utf8proc.h)
  tablecast_find_library(libxxhash-dev xxhash xxhash.h)
endmacro()

macro(tablecast_find_for_gateway)
  tablecast_find_package(libboost-url1.81-dev Boost 1.81 CONFIG COMPONENTS url)
  tablecast_find_package(libpugixml-dev pugixml CONFIG)
  tablecast_find_package(prometheus-cpp-dev prometheus-cpp CONFIG)
endmacro()

macro(tablecast_find_for_cluster)
  tablecast_find_package(libcurl4-openssl-dev CURL 7.85)
endmacro()
