tablecast_add_test(format SOURCES format_1_filters_test.cpp format_1_test.cpp format_1_wal_test.cpp)
target_link_libraries(test-format PRIVATE tablecast_rig tablecast::rocksdb)
target_compile_definitions(test-format PRIVATE SAMPLES_DIRECTORY="${CMAKE_CURRENT_SOURCE_DIR}")
