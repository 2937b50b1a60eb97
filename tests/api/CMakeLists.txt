tablecast_add_test(api SOURCES
  admin_test.cpp async_test.cpp backup_test.cpp consumer_test.cpp erase_test.cpp
  event_loop_test.cpp feed_test.cpp figures_test.cpp index_test.cpp loop_test.cpp mapping_test.cpp
  order_test.cpp patch_test.cpp query_test.cpp rewrite_test.cpp sharding_test.cpp struct_test.cpp
  transaction_test.cpp unique_test.cpp view_test.cpp write_test.cpp)

add_test(NAME api-remote COMMAND test-api --log_level=message -- --remote)
add_test(NAME api-cluster COMMAND test-api --log_level=message -- --cluster)
