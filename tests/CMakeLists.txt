tablecast_find_boost(libboost-test COMPONENTS unit_test_framework)

# main.cpp goes first in any list: its macros must be defined before its batch includes Boost.Test.
add_library(tablecast_test_support OBJECT
  support/main.cpp support/store_under_test.cpp support/testing.cpp)
target_include_directories(tablecast_test_support PUBLIC .)
target_compile_definitions(tablecast_test_support PUBLIC BOOST_TEST_DYN_LINK)
target_link_libraries(tablecast_test_support
  PUBLIC tablecast_example_support tablecast::cluster Boost::unit_test_framework)
tablecast_set_warnings(tablecast_test_support)

add_library(tablecast_faulty_disk STATIC support/faulty_disk.cpp)
target_compile_features(tablecast_faulty_disk PUBLIC cxx_std_20)
target_include_directories(tablecast_faulty_disk PUBLIC .)
target_include_directories(tablecast_faulty_disk PRIVATE ${PROJECT_SOURCE_DIR}/storage)
target_link_libraries(tablecast_faulty_disk PRIVATE tablecast::tablecast tablecast::rocksdb)
tablecast_set_warnings(tablecast_faulty_disk)

# Whatever links this can include the library's private headers.
add_library(tablecast_internals INTERFACE)
target_include_directories(tablecast_internals INTERFACE
  $<TARGET_PROPERTY:tablecast_api,INTERFACE_INCLUDE_DIRECTORIES> ${PROJECT_SOURCE_DIR}/cluster)
target_link_libraries(tablecast_internals INTERFACE cereal::cereal)

# Defines the program test-NAME, and a CTest entry that runs it, or one for each of its SUITES.
# `./dev soak` runs those suites at length.
function(tablecast_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "INTERNAL" "" "SOURCES;SUITES")
  tablecast_add_program(test-${name} ${test_SOURCES})
  target_link_libraries(test-${name} PRIVATE tablecast_test_support)
  if(test_INTERNAL)
    target_link_libraries(test-${name} PRIVATE tablecast_internals)
  endif()
  # Optimising the tests themselves would double the time that they take to compile.
  target_compile_options(test-${name} PRIVATE -O0)
  foreach(suite IN LISTS test_SUITES)
    add_test(NAME ${name}-${suite} COMMAND test-${name} --log_level=message --run_test=${suite})
    add_test(NAME soak-${suite} COMMAND test-${name} --log_level=message --run_test=${suite}
      CONFIGURATIONS Soak)
    set_tests_properties(soak-${suite} PROPERTIES TIMEOUT 7200 ENVIRONMENT TABLECAST_SOAK=1)
  endforeach()
  if(NOT test_SUITES)
    add_test(NAME ${name} COMMAND test-${name} --log_level=message)
  endif()
endfunction()

add_subdirectory(unit)
add_subdirectory(api)
add_subdirectory(model)
add_subdirectory(runtime)
add_subdirectory(network)
add_subdirectory(cluster)
add_subdirectory(faults)
add_subdirectory(simulation)
add_subdirectory(endurance)
add_subdirectory(fuzz)
add_subdirectory(threads)
add_subdirectory(format)
add_subdirectory(cli)
add_subdirectory(gateway)
add_subdirectory(machine)
add_subdirectory(docs)
