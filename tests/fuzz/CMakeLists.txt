add_library(tablecast_fuzz_targets OBJECT
  gateway_targets.cpp libfuzzer_entry.cpp network_target.cpp samples.cpp store_targets.cpp)
target_include_directories(tablecast_fuzz_targets PRIVATE .. ${PROJECT_SOURCE_DIR}/gateway)
target_link_libraries(tablecast_fuzz_targets PUBLIC
  tablecast_example_support tablecast_internals tablecast::gateway OpenSSL::Crypto)
tablecast_set_warnings(tablecast_fuzz_targets)

tablecast_add_test(fuzz SOURCES mutation_test.cpp)
target_link_libraries(test-fuzz PRIVATE tablecast_fuzz_targets)

if(TABLECAST_SANITIZE STREQUAL fuzzer)
  foreach(guide tablecast_messages tablecast_storage tablecast_api tablecast_gateway
                tablecast_fuzz_targets)
    target_compile_options(${guide} PRIVATE -fsanitize=fuzzer-no-link)
  endforeach()
  add_executable(fuzzer)
  target_link_libraries(fuzzer PRIVATE tablecast_fuzz_targets -fsanitize=fuzzer)
else()
  target_compile_options(tablecast_fuzz_targets PRIVATE -O0)
endif()
