# Finding a dependency, for the build and for the installed package. Each defines the macro
# tablecast_lacks(MESSAGE), which must not return to its caller.

# `version` is what was found. It is empty for a package that does not tell its version. A package
# that is there but lacks a dependency of its own says so in NAME_NOT_FOUND_MESSAGE.
macro(tablecast_require debian_package name least is_found version)
  if(NOT ${is_found})
    tablecast_lacks("tablecast needs ${name} ${least} or later. On Debian, install ${debian_package}. \
${${name}_NOT_FOUND_MESSAGE}")
  elseif(NOT "${version}" STREQUAL "" AND "${version}" VERSION_LESS ${least})
    tablecast_lacks("tablecast needs ${name} ${least} or later, and found ${version}. \
On Debian, install ${debian_package}.")
  endif()
endmacro()

# find_package is not given the version, because RocksDB and others would then refuse any later
# major version.
macro(tablecast_find_package debian_package name least)
  find_package(${name} ${ARGN} QUIET)
  # CMake's modules for OpenSSL and CURL each spell the variable in their own way.
  string(TOUPPER ${name} tablecast_upper)
  string(REGEX MATCH "[0-9.]+" tablecast_version
    "${${name}_VERSION} ${${tablecast_upper}_VERSION} ${${name}_VERSION_STRING}")
  tablecast_require("${debian_package}" ${name} ${least} ${name}_FOUND "${tablecast_version}")
endmacro()

# Sets `out` to the numbers of the header's macros that match `pattern`, joined by dots.
function(tablecast_read_version out header pattern)
  file(STRINGS ${header} parts REGEX "^#define +(${pattern})[ \t]+[0-9]+$")
  list(TRANSFORM parts REPLACE ".*[ \t]" "")
  list(JOIN parts . version)
  set(${out} ${version} PARENT_SCOPE)
endfunction()

# For headers that ship no CMake package. Sets TABLECAST_NAME_INCLUDE_DIR.
macro(tablecast_find_headers debian_package name least header version_macros)
  find_path(TABLECAST_${name}_INCLUDE_DIR ${header})
  tablecast_require(${debian_package} ${name} ${least} TABLECAST_${name}_INCLUDE_DIR "")
  tablecast_read_version(tablecast_version ${TABLECAST_${name}_INCLUDE_DIR}/${header} "${version_macros}")
  tablecast_require(${debian_package} ${name} ${least} TRUE "${tablecast_version}")
endmacro()

# For a library that ships no CMake package. Defines the target tablecast::NAME.
macro(tablecast_find_library debian_package name least header version_macros)
  find_library(TABLECAST_${name}_LIBRARY ${name})
  tablecast_require(${debian_package} ${name} ${least} TABLECAST_${name}_LIBRARY "")
  tablecast_find_headers(${debian_package} ${name} ${least} ${header} "${version_macros}")
  tablecast_import_library(${name} ${TABLECAST_${name}_INCLUDE_DIR})
endmacro()

function(tablecast_import_library name include_dir)
  if(NOT TARGET tablecast::${name})
    add_library(tablecast::${name} UNKNOWN IMPORTED)
    set_target_properties(tablecast::${name} PROPERTIES
      IMPORTED_LOCATION ${TABLECAST_${name}_LIBRARY} INTERFACE_INCLUDE_DIRECTORIES ${include_dir})
  endif()
endfunction()

# Defines tablecast::caf_PART. CAF 0.18 changed its API and its protocol, so later is no good.
macro(tablecast_find_caf part)
  set(tablecast_problem "tablecast needs caf_${part} of CAF 0.17.6, or of a later 0.17")
  find_library(TABLECAST_caf_${part}_LIBRARY caf_${part})
  find_path(TABLECAST_caf_INCLUDE_DIR caf/config.hpp)
  if(NOT TABLECAST_caf_${part}_LIBRARY OR NOT TABLECAST_caf_INCLUDE_DIR)
    tablecast_lacks("${tablecast_problem}. On Debian, install libcaf-dev.")
  endif()
  tablecast_read_version(tablecast_version ${TABLECAST_caf_INCLUDE_DIR}/caf/config.hpp CAF_VERSION)
  if(NOT (tablecast_version GREATER_EQUAL 1706 AND tablecast_version LESS 1800))
    tablecast_lacks("${tablecast_problem}, and found another in ${TABLECAST_caf_INCLUDE_DIR}.")
  endif()
  tablecast_import_library(caf_${part} ${TABLECAST_caf_INCLUDE_DIR})
endmacro()

# Defines tablecast::rocksdb, which is the shared library if there is one, and else the static.
macro(tablecast_find_rocksdb)
  tablecast_find_package(librocksdb-dev RocksDB 7.8 CONFIG)
  if(NOT TARGET tablecast::rocksdb)
    add_library(tablecast::rocksdb INTERFACE IMPORTED)
    if(TARGET RocksDB::rocksdb-shared)
      target_link_libraries(tablecast::rocksdb INTERFACE RocksDB::rocksdb-shared)
    else()
      target_link_libraries(tablecast::rocksdb INTERFACE RocksDB::rocksdb)
    endif()
  endif()
endmacro()

# Debian 12's default Boost is too old, so there the packages' names have the version in them.
# find_package is given the version as well, so that it passes over an older Boost.
macro(tablecast_find_boost package)
  tablecast_find_package("${package}-dev (${package}1.81-dev on Debian 12)" Boost 1.81
    1.81 CONFIG ${ARGN})
endmacro()

# What a program needs in order to link each of our libraries.

macro(tablecast_find_for_library)
  find_package(Threads REQUIRED)
  tablecast_find_boost(libboost)
  tablecast_find_caf(core)
  tablecast_find_rocksdb()
  tablecast_find_package(libfmt-dev fmt 9.1 CONFIG)
  tablecast_find_package(libssl-dev OpenSSL 3.0)
  tablecast_find_package(libtomlplusplus-dev tomlplusplus 3.3 CONFIG)
  tablecast_find_library(libutf8proc-dev utf8proc 2.8 utf8proc.h "UTF8PROC_VERSION_[A-Z]+")
  tablecast_find_library(libxxhash-dev xxhash 0.8 xxhash.h "XXH_VERSION_[A-Z]+")
endmacro()

macro(tablecast_find_for_caf)
  tablecast_find_caf(io)
  tablecast_find_caf(openssl)
endmacro()

macro(tablecast_find_for_gateway)
  tablecast_find_boost(libboost-url COMPONENTS url)
  tablecast_find_package(libpugixml-dev pugixml 1.13 CONFIG)
  tablecast_find_package(prometheus-cpp-dev prometheus-cpp 1.0 CONFIG)
endmacro()

macro(tablecast_find_for_cluster)
  tablecast_find_package(libcurl4-openssl-dev CURL 7.85)
  tablecast_find_library(libzstd-dev zstd 1.5 zstd.h "ZSTD_VERSION_(MAJOR|MINOR|RELEASE)")
endmacro()
