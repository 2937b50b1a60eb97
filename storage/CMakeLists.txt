tablecast_add_layer(storage
  SOURCES
    rocks/cached_rows.cpp rocks/commit_log.cpp rocks/database.cpp rocks/database_log.cpp
    rocks/database_resources.cpp rocks/database_space.cpp rocks/direct_files.cpp
    rocks/disk_reserve.cpp rocks/file_handle.cpp rocks/log_format.cpp rocks/log_reader.cpp
    rocks/overlay_files.cpp rocks/private_files.cpp rocks/record_files.cpp rocks/rocksdb_fork.cpp
    rocks/row_cache.cpp rocks/shortage_guard.cpp rocks/table_guard.cpp
    pool/change_log.cpp pool/clock_state.cpp pool/commit_queue.cpp pool/consumer_positions.cpp pool/format_1_moves.cpp
    pool/garbage_map.cpp pool/intent_set.cpp pool/key_layout.cpp pool/key_locks.cpp pool/pool.cpp
    pool/range_copy.cpp pool/replica.cpp
    pool/replication.cpp pool/stamp_clock.cpp pool/transaction_records.cpp pool/write_receipts.cpp
    rows/expiry.cpp rows/index_key.cpp rows/index_rows.cpp rows/local_indexes.cpp
    rows/range_reader.cpp rows/seek_list.cpp rows/sharding.cpp rows/slice.cpp rows/slice_request.cpp
    rows/unindexed_keys.cpp rows/view_totals.cpp rows/write_draft.cpp
    catalog/catalog.cpp catalog/coverage.cpp catalog/edit.cpp catalog/lineage.cpp
    catalog/pool_owner.cpp catalog/snapshot.cpp catalog/store_directory.cpp
    backup/backup_directory.cpp backup/backup_metadata.cpp backup/backup_reader.cpp
    backup/backup_verifier.cpp backup/pool_backups.cpp backup/restore.cpp
  USES runtime
  LIBRARIES tablecast::rocksdb Threads::Threads tablecast::xxhash)
tablecast_raise_inline_limit(tablecast_storage)
