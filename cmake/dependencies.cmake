# Finds the library's dependencies. When one is missing or too old, the message names its least
# version and its Debian package.

include(${CMAKE_CURRENT_LIST_DIR}/finding.cmake)

macro(tablecast_lacks problem)
  message(FATAL_ERROR "${problem}")
endmacro()

tablecast_find_for_library()

# These two are only headers, so the installed library has no need of them.
tablecast_find_package(libcereal-dev cereal 1.3.2 CONFIG)
tablecast_find_package(rapidjson-dev RapidJSON 1.1 CONFIG)

# RocksDB's headers do not say which compressions it was built with, so a program has to ask it.
# Only success is cached, so that the check is repeated once RocksDB has been replaced.
if(NOT TABLECAST_ROCKSDB_WITH_LZ4 STREQUAL RocksDB_DIR AND NOT CMAKE_CROSSCOMPILING)
  try_run(status is_built SOURCES ${CMAKE_CURRENT_LIST_DIR}/rocksdb_has_lz4.cpp NO_CACHE
    CXX_STANDARD 20 LINK_LIBRARIES tablecast::rocksdb Threads::Threads
    COMPILE_OUTPUT_VARIABLE build_output RUN_OUTPUT_VARIABLE run_output)
  if(NOT is_built)
    tablecast_lacks("tablecast cannot build a program with the RocksDB of ${RocksDB_DIR}:\n${build_output}")
  elseif(NOT status EQUAL 0)
    tablecast_lacks("tablecast needs a RocksDB that was built with LZ4 compression (-DWITH_LZ4=ON). \
The check of ${RocksDB_DIR} said: ${run_output}")
  endif()
  set(TABLECAST_ROCKSDB_WITH_LZ4 ${RocksDB_DIR} CACHE INTERNAL "The RocksDB that passed the check")
endif()
