tablecast_add_test(endurance INTERNAL
  SOURCES cost_test.cpp excess_test.cpp overload_test.cpp queue_test.cpp reopening_test.cpp
  SUITES disk_use input_past_a_limit memory_use overload queue_like_use reopening)
target_link_libraries(test-endurance PRIVATE tablecast_rig tablecast::rocksdb)
