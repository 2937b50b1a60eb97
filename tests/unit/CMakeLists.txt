tablecast_add_test(unit INTERNAL SOURCES
  filter_test.cpp limits_test.cpp options_test.cpp planner_test.cpp value_test.cpp wire_test.cpp)
set_property(SOURCE options_test.cpp PROPERTY
  COMPILE_DEFINITIONS SAMPLE_OPTIONS_FILE="${PROJECT_SOURCE_DIR}/config/tablecast.toml")
