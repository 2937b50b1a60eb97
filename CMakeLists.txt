cmake_minimum_required(VERSION 3.25)
project(tablecast VERSION 0.1.0 DESCRIPTION "A partitioned table store for C++ services" LANGUAGES CXX)

option(TABLECAST_BUILD_PROGRAMS "Build the CLI, examples and benchmark" ${PROJECT_IS_TOP_LEVEL})
option(TABLECAST_BUILD_GATEWAY "Build the Azure Tables gateway" ${TABLECAST_BUILD_PROGRAMS})
option(TABLECAST_BUILD_CLUSTER "Build the nodes of a cluster" ${TABLECAST_BUILD_PROGRAMS})
option(TABLECAST_BUILD_CAF "Define tablecast::caf, for CAF applications" ${TABLECAST_BUILD_PROGRAMS})
option(TABLECAST_BUILD_TESTS "Build the tests" ${TABLECAST_BUILD_PROGRAMS})
option(TABLECAST_INSTALL "Install it, and make its packages" ${PROJECT_IS_TOP_LEVEL})
option(TABLECAST_WARNINGS_AS_ERRORS "Treat compiler warnings as errors" OFF)

if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "The build type" FORCE)
  endif()
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  include(cmake/sanitizers.cmake)
endif()
set(CMAKE_CXX_EXTENSIONS OFF)

# Most of the compiler's time goes on headers and on the templates in them. A unity build pays for
# those once for a batch of files. Larger batches build faster from nothing, and slower after an edit.
if(NOT DEFINED CMAKE_UNITY_BUILD)
  set(CMAKE_UNITY_BUILD ON)
endif()
if(NOT DEFINED CMAKE_UNITY_BUILD_BATCH_SIZE)
  set(CMAKE_UNITY_BUILD_BATCH_SIZE 10)
endif()

include(cmake/dependencies.cmake)
include(cmake/targets.cmake)

# The one library that users link. Each layer adds its objects and public headers to it.
add_library(tablecast STATIC)
add_library(tablecast::tablecast ALIAS tablecast)
target_compile_features(tablecast PUBLIC cxx_std_20)
target_link_libraries(tablecast PUBLIC Boost::headers)

add_subdirectory(messages)
add_subdirectory(config)
add_subdirectory(runtime)
add_subdirectory(storage)
add_subdirectory(query)
add_subdirectory(network)
add_subdirectory(actors)
add_subdirectory(api)

# <tablecast/caf.hpp> is part of the library. This adds the libraries of CAF that its users call.
if(TABLECAST_BUILD_CAF OR TABLECAST_BUILD_PROGRAMS OR TABLECAST_BUILD_TESTS)
  tablecast_find_for_caf()
  add_library(tablecast_caf INTERFACE)
  add_library(tablecast::caf ALIAS tablecast_caf)
  target_link_libraries(tablecast_caf INTERFACE
    tablecast::tablecast tablecast::caf_openssl tablecast::caf_io tablecast::caf_core)
endif()

if(TABLECAST_BUILD_CLUSTER OR TABLECAST_BUILD_PROGRAMS OR TABLECAST_BUILD_TESTS)
  add_subdirectory(cluster)
endif()

if(TABLECAST_BUILD_GATEWAY OR TABLECAST_BUILD_PROGRAMS OR TABLECAST_BUILD_TESTS)
  add_subdirectory(gateway)
endif()

if(TABLECAST_BUILD_PROGRAMS OR TABLECAST_BUILD_TESTS)
  enable_testing()
  add_subdirectory(cli)
  add_subdirectory(examples)
  add_subdirectory(bench)
endif()

if(TABLECAST_BUILD_TESTS)
  add_subdirectory(tests)
endif()

if(TABLECAST_INSTALL)
  add_subdirectory(packaging)
endif()
