tablecast_add_layer(storage
  SOURCES
    catalog.cpp change_log.cpp commit_queue.cpp database.cpp file_handle.cpp key_layout.cpp
    planner.cpp pool.cpp range_copy.cpp range_reader.cpp recovery.cpp seek_list.cpp sharding.cpp
    slice.cpp store_directory.cpp wal_check.cpp
  USES config
  LIBRARIES RocksDB::rocksdb-shared Threads::Threads tablecast::xxhash)
