tablecast_add_test(endurance INTERNAL
  SOURCES excess_test.cpp overload_test.cpp queue_test.cpp reopening_test.cpp
  SUITES input_past_a_limit overload queue_like_use reopening)
target_link_libraries(test-endurance PRIVATE tablecast_rig tablecast::rocksdb)
