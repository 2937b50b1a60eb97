tablecast_add_layer(storage
  SOURCES
    catalog.cpp commit_queue.cpp database.cpp file_handle.cpp key_layout.cpp planner.cpp pool.cpp
    range_reader.cpp seek_list.cpp slice.cpp store_directory.cpp
  USES config
  LIBRARIES RocksDB::rocksdb-shared Threads::Threads)
