tablecast_add_test(api SOURCES async_test.cpp mapping_test.cpp query_test.cpp write_test.cpp)
