tablecast_add_test(unit INTERNAL SOURCES
  filter_test.cpp limits_test.cpp options_test.cpp planner_test.cpp policy_test.cpp
  property_test.cpp range_copy_test.cpp simulation.cpp value_test.cpp wire_test.cpp)
# It plays millions of operations.
set_property(SOURCE simulation.cpp PROPERTY COMPILE_OPTIONS -O2)
set_property(SOURCE options_test.cpp PROPERTY
  COMPILE_DEFINITIONS SAMPLE_OPTIONS_FILE="${PROJECT_SOURCE_DIR}/config/tablecast.toml")
