tablecast_add_test(model SOURCES
  followers.cpp generators.cpp history.cpp model_test.cpp patches.cpp races.cpp reshaping.cpp
  sharding_test.cpp sort_order.cpp)

# The others take minutes with --cluster, since they reopen the store again and again.
add_test(NAME model-cluster COMMAND test-model --log_level=message
  --run_test=*race_their_writers:no_layout_changes_an_answer/by_hash,by_the_balancer -- --cluster)
add_test(NAME model-replicated COMMAND test-model --log_level=message
  --run_test=*race_their_writers:no_layout_changes_an_answer/by_hash,by_the_balancer -- --replicated)
