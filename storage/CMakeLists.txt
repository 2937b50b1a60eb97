tablecast_add_layer(storage
  SOURCES
    backup_directory.cpp catalog.cpp change_log.cpp commit_queue.cpp database.cpp expiry.cpp
    file_handle.cpp index_key.cpp index_planner.cpp index_rows.cpp key_layout.cpp local_indexes.cpp log_check.cpp
    log_guard.cpp planner.cpp pool.cpp pool_backups.cpp range_copy.cpp range_reader.cpp recovery.cpp restore.cpp
    row_cache.cpp seek_list.cpp sharding.cpp slice.cpp store_directory.cpp table_guard.cpp
    unindexed_keys.cpp view_totals.cpp write_draft.cpp
  USES config
  LIBRARIES tablecast::rocksdb Threads::Threads tablecast::xxhash)
tablecast_raise_inline_limit(tablecast_storage)
