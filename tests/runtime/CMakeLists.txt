tablecast_add_test(runtime INTERNAL SOURCES
  admission_test.cpp check_test.cpp
  directory_test.cpp durability_test.cpp expiry_test.cpp index_test.cpp
  index_internals_test.cpp lifetime_test.cpp reshaping_test.cpp rig.cpp)
target_link_libraries(test-runtime PRIVATE RocksDB::rocksdb-shared cereal::cereal)
