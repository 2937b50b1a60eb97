# The threaded code that runs without CAF, which ThreadSanitizer cannot see through.
set(query ${PROJECT_SOURCE_DIR}/query)
set(examples ${PROJECT_SOURCE_DIR}/examples)
add_executable(test-threads
  ../support/main.cpp ../support/testing.cpp calls_test.cpp future_test.cpp storage_test.cpp
  ${query}/load_meter.cpp
  ${examples}/support/background_load.cpp ${examples}/support/scratch_directory.cpp)
target_include_directories(test-threads PRIVATE
  .. ${query} ${PROJECT_SOURCE_DIR}/api/include ${examples})
target_compile_definitions(test-threads PRIVATE BOOST_TEST_DYN_LINK)
target_compile_options(test-threads PRIVATE -O0)
target_link_libraries(test-threads PRIVATE
  tablecast_messages tablecast_config tablecast_runtime tablecast_storage
  Boost::unit_test_framework)
tablecast_set_warnings(test-threads)

add_test(NAME threads COMMAND test-threads --log_level=message)
