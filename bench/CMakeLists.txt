tablecast_find_package(libcli11-dev CLI11 2.1 CONFIG)
tablecast_find_package(libsqlite3-dev SQLite3 3.40)
tablecast_find_package(libmongoc-dev mongoc-1.0 1.23 CONFIG)
tablecast_find_library(liblmdb-dev lmdb 0.9 lmdb.h "MDB_VERSION_[A-Z]+")

tablecast_add_program(tablecast-bench
  chart.cpp concurrent_inserts.cpp contenders.cpp dataset.cpp local_cluster.cpp main.cpp
  measurement.cpp runner.cpp workloads.cpp
  systems/byte_store.cpp systems/lmdb.cpp systems/mongodb.cpp systems/rocksdb.cpp
  systems/sqlite.cpp systems/tablecast.cpp
  workloads/change.cpp workloads/cluster.cpp workloads/counter.cpp workloads/failover.cpp
  workloads/get.cpp workloads/growth.cpp
  workloads/hot_spot.cpp workloads/index_reads.cpp workloads/index_writes.cpp workloads/insert.cpp
  workloads/many_ranges.cpp workloads/query_costs.cpp workloads/remote.cpp workloads/transfer.cpp
  workloads/ycsb.cpp)
target_link_libraries(tablecast-bench PRIVATE
  tablecast_server_process tablecast::lmdb CLI11::CLI11 tablecast::rocksdb SQLite::SQLite3
  mongo::mongoc_shared Threads::Threads)
tablecast_raise_inline_limit(tablecast-bench)
# The peers are given the library's own options, keys and records, which are private.
target_include_directories(tablecast-bench PRIVATE
  . $<TARGET_PROPERTY:tablecast_storage,INTERFACE_INCLUDE_DIRECTORIES>)

# Shows that every workload runs and stores what it should. It says nothing about speed.
add_test(NAME bench COMMAND tablecast-bench --quick --repeats 1 --chart chart.svg)
