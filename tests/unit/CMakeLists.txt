tablecast_add_test(unit INTERNAL SOURCES
  cluster_map_test.cpp commit_queue_test.cpp filter_test.cpp json_value_test.cpp
  key_locks_test.cpp known_places_test.cpp limits_test.cpp
  options_test.cpp planner_test.cpp policy_test.cpp property_test.cpp range_copy_test.cpp replica_policy_test.cpp
  simulation.cpp value_test.cpp wire_test.cpp text_forms_test.cpp)
# It plays millions of operations.
set_property(SOURCE simulation.cpp PROPERTY COMPILE_OPTIONS -O2)
target_compile_definitions(test-unit PRIVATE
  SAMPLE_OPTIONS_FILE="${PROJECT_SOURCE_DIR}/config/tablecast.toml")
