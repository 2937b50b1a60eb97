add_library(tablecast_rig OBJECT rig.cpp)
target_link_libraries(tablecast_rig PUBLIC tablecast_faulty_disk tablecast_internals tablecast_test_support)
target_compile_options(tablecast_rig PRIVATE -O0)
tablecast_set_warnings(tablecast_rig)

tablecast_add_test(runtime INTERNAL SOURCES
  actor_test.cpp actor_timer_test.cpp backup_pruning_test.cpp
  admission_test.cpp check_test.cpp clock_test.cpp commit_log_test.cpp compaction_test.cpp
  descriptors_test.cpp directory_test.cpp durability_test.cpp expiry_test.cpp
  faulty_disk_test.cpp fork_test.cpp garbage_map_test.cpp index_test.cpp
  index_internals_test.cpp lifetime_test.cpp memory_store_test.cpp
  partition_writer_test.cpp private_backup_test.cpp reshaping_crash_test.cpp
  reshaping_test.cpp row_cache_test.cpp transaction_test.cpp unique_index_test.cpp)
target_link_libraries(test-runtime PRIVATE tablecast_rig tablecast::gateway tablecast::rocksdb)
